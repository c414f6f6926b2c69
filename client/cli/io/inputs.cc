#include "client/cli/io/inputs.h"

#include <exception>
#include <filesystem>
#include <optional>

#include "client/cli/io/temporary_file.h"
#include "kernels/core/sizes.h"

namespace sortwire::cli {

class Inputs::Pipe {
 public:
  Pipe(Inputs& owner, const std::string& path) : file(path, owner.encoding_), owner_(owner) {}

  size_t read(uint64_t position, std::span<char> target) {
    if (position < bytes_in_memory_) {
      const auto& [start, piece] = *std::prev(pieces_.upper_bound(position));
      return piece.copy(target.data(), target.size(), position - start);
    }
    if (rest_ && position < bytes_in_memory_ + rest_->size())
      return rest_->read(position - bytes_in_memory_, target);
    if (failure_ && position < bytes_read_) std::rethrow_exception(failure_);
    const size_t count = file.read(target);
    bytes_read_ += count;
    try {
      if (count != 0 && owner_.is_keeping_ && !failure_) keep({target.data(), count});
    } catch (const std::system_error&) {
      failure_ = std::current_exception();  // It matters only if the pipe is read again, which is rare.
      rest_.reset();
    }
    return count;
  }

  InputFile file;

 private:
  void keep(std::string_view bytes) {
    constexpr size_t kPieceBytes = 64 * kKiB;
    if (rest_ || bytes.size() > owner_.memory_left_)
      return (rest_ ? *rest_ : rest_.emplace(owner_.folder_)).append(bytes);
    const bool has_room = !pieces_.empty() && pieces_.rbegin()->second.size() + bytes.size() < kPieceBytes;
    (has_room ? pieces_.rbegin()->second : pieces_[bytes_in_memory_]) += bytes;
    bytes_in_memory_ += bytes.size();
    owner_.memory_left_ -= bytes.size();
  }

  Inputs& owner_;
  // The key is a piece's position.
  std::map<uint64_t, std::string> pieces_;
  uint64_t bytes_in_memory_ = 0;
  uint64_t bytes_read_ = 0;
  std::optional<TemporaryFile> rest_;
  std::exception_ptr failure_;
};

Inputs::Inputs(std::vector<std::string> paths, std::string encoding, uint64_t memory, std::string folder)
    : paths_(std::move(paths)),
      encoding_(std::move(encoding)),
      folder_(std::move(folder)),
      memory_left_(memory) {}

Inputs::Reader Inputs::open(size_t number) {
  const std::string& path = paths_.at(number);
  // A name such as /dev/stdin may share its position with another descriptor.
  if (path != "-" && !path.starts_with("/dev/fd/") && !path.starts_with("/dev/std") &&
      std::filesystem::is_regular_file(path)) {
    const auto file = std::make_shared<InputFile>(path, encoding_);
    return {file->name(), false, [file](std::span<char> target) { return file->read(target); }};
  }
  std::shared_ptr<Pipe>& pipe = pipes_[number];
  if (!pipe) pipe = std::make_shared<Pipe>(*this, path);
  return {pipe->file.name(), pipe->file.is_terminal(),
          [pipe, position = uint64_t{0}](std::span<char> target) mutable {
            const size_t count = pipe->read(position, target);
            position += count;
            return count;
          }};
}

}  // namespace sortwire::cli

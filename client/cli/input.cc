#include "client/cli/input.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "kernels/core/system.h"

namespace sortwire::cli {

Input::Input(const std::string& path) : name_(path == "-" ? "standard input" : path) {
  const Descriptor file(
      check_system(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC), name_));
  struct stat status{};
  check_system(fstat(file.get(), &status), name_);
  // Some room to spare, so that the read which finds a file's end needs no more.
  memory_ = Array<char>(static_cast<size_t>(status.st_size) + 64 * kKiB);
  while (const ssize_t count =
             check_system(read(file.get(), memory_.data() + size_, memory_.size() - size_), name_)) {
    size_ += static_cast<size_t>(count);
    if (size_ < memory_.size()) continue;
    Array<char> larger(2 * size_);
    std::ranges::copy(memory_, larger.begin());
    memory_ = std::move(larger);
  }
}

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 60;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

}  // namespace sortwire::cli

#include "client/cli/io/input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "client/cli/io/quote.h"

namespace sortwire::cli {
namespace {

constexpr size_t kReadBytes = kMiB;

}  // namespace

Input::Input(const std::string& path, const std::string& encoding)
    : name_(path == "-" ? "standard input" : path),
      file_(check_system(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC), name_)),
      encoding_(encoding) {
  struct stat status{};
  check_system(fstat(file_.get(), &status), name_);
  file_size_ = status.st_size;
  if (encoding.empty()) return;
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1)
    throw InvalidArgument("--encoding is ", quote(encoding),
                          "; expected one that `iconv -l` lists, such as UTF-16");
  converter_.reset(converter);
}

void Input::extend_to(size_t size) {
  if (has_ended_) return;
  // Some room to spare, so that the read which finds a file's end needs no more.
  make_room(std::min(size, size_ + file_size_ - std::min<uint64_t>(file_size_, bytes_read_)) + kReadBytes);
  while (size_ < size && !has_ended_) {
    if (converter_) {
      read_and_convert();
    } else {
      make_room(size_ + kReadBytes);
      size_ += read_some(&memory_[size_], kReadBytes);
    }
  }
}

void Input::replace_start(size_t count, std::string_view text) {
  const size_t rest = size_ - count;
  make_room(text.size() + rest);
  std::memmove(memory_.data() + text.size(), memory_.data() + count, rest);
  std::ranges::copy(text, memory_.begin());
  size_ = text.size() + rest;
}

void Input::make_room(size_t size) {
  if (size <= memory_.size()) return;
  Array<char> larger(std::max(size, 2 * memory_.size()));
  std::ranges::copy(contents(), larger.begin());
  memory_ = std::move(larger);
}

size_t Input::read_some(char* target, size_t size) {
  const size_t count = check_system(TEMP_FAILURE_RETRY(read(file_.get(), target, size)), name_);
  bytes_read_ += count;
  has_ended_ = count == 0;
  return count;
}

void Input::read_and_convert() {
  const size_t carried = unconverted_.size();
  unconverted_.resize(carried + kReadBytes);
  size_t source_left = carried + read_some(&unconverted_[carried], kReadBytes);
  char* source = unconverted_.data();
  size_t target_left = 4 * source_left;
  make_room(size_ + target_left + 1);
  char* target = &memory_[size_];
  const bool is_converted = iconv(converter_.get(), &source, &source_left, &target, &target_left) != SIZE_MAX;
  if (!is_converted && (errno != EINVAL || has_ended_))
    throw InvalidArgument(name_, ": the text at byte ", bytes_read_ - source_left, " is not ", encoding_,
                          "; check --encoding");
  size_ = target - memory_.data();
  unconverted_ = std::string(source, source_left);
}

}  // namespace sortwire::cli

#include "client/cli/io/input.h"

#include <algorithm>
#include <cstring>

namespace sortwire::cli {
namespace {

constexpr size_t kReadBytes = 128 * kKiB;

}  // namespace

Input::Input(const std::string& path, std::string encoding) : encoding_(std::move(encoding)) { open(path); }

void Input::open(const std::string& path) {
  file_ = std::make_unique<InputFile>(path, encoding_);
  open([this](std::span<char> target) { return file_->read(target); });
}

void Input::open(Read read) {
  read_ = std::move(read);
  has_ended_ = false;
}

void Input::extend_to(size_t size) {
  while (size_ < size && !has_ended_) {
    make_room(size_);
    const size_t count = read_({&memory_[size_], kReadBytes});
    size_ += count;
    bytes_read_ += count;
    has_ended_ = count == 0;
  }
}

void Input::make_room(size_t size) {
  if (size + kReadBytes <= memory_.size()) return;
  Array<char> larger(std::max(size + 2 * kReadBytes, 2 * memory_.size()));
  std::ranges::copy(contents(), larger.begin());
  memory_ = std::move(larger);
}

void Input::replace(size_t position, size_t count, std::string_view text) {
  const size_t rest = size_ - position - count;
  make_room(position + text.size() + rest);
  std::memmove(&memory_[position + text.size()], &memory_[position + count], rest);
  std::ranges::copy(text, &memory_[position]);
  size_ = position + text.size() + rest;
}

void Input::let_go() {
  memory_ = {};
  size_ = 0;
}

}  // namespace sortwire::cli

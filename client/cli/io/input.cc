#include "client/cli/io/input.h"

#include <algorithm>
#include <cstring>

namespace sortwire::cli {

Input::Input(Inputs& inputs, size_t number, size_t read_bytes) : inputs_(inputs), read_bytes_(read_bytes) {
  open(number);
}

void Input::open(size_t number) {
  file_ = inputs_.open(number);
  has_ended_ = false;
}

void Input::extend_to(size_t size) {
  while (size_ < size && !has_ended_) {
    make_room(size_);
    const size_t count = file_.read({&memory_[size_], read_bytes_});
    size_ += count;
    bytes_read_ += count;
    has_ended_ = count == 0;
  }
}

void Input::make_room(size_t size) {
  if (size + read_bytes_ <= memory_.size()) return;
  Array<char> larger(std::max(size + 2 * read_bytes_, 2 * memory_.size()));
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

#pragma once

#include <string>
#include <string_view>

#include "kernels/core/array.h"

namespace sortwire::cli {

// All the bytes of a file, or of standard input for "-".
class Input {
 public:
  explicit Input(const std::string& path);

  // For messages.
  const std::string& name() const { return name_; }
  std::string_view contents() const { return {memory_.data(), size_}; }

 private:
  std::string name_;
  Array<char> memory_;
  size_t size_ = 0;
};

// A piece of a user's file for a message: in quotes, cut short, and with nothing that a terminal would act
// on.
std::string quote(std::string_view text);

}  // namespace sortwire::cli

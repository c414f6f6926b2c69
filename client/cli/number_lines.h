// Text with one number on each line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/cpp/request.h"

namespace sortwire::cli {

class NumberLines {
 public:
  // Views `contents`. Blank lines are not rows. `name` is for messages.
  NumberLines(std::string_view contents, const std::string& name);

  uint64_t size() const { return starts_.size(); }

  // Key columns that order the numbers exactly. The first holds them as i64, u64 or else f64.
  std::vector<Keys> keys(Direction direction) const;

  // The row as it was written, without its line ending.
  std::string_view line(uint64_t row) const;
  // That of the first line.
  std::string_view line_ending() const { return line_ending_; }

 private:
  std::string_view text_;
  std::string_view line_ending_ = "\n";
  std::vector<uint64_t> starts_;
  KeyType type_ = KeyType::kI64;
  std::vector<uint64_t> bits_;
  // What f64 loses of each large integer. Empty when it loses nothing.
  std::vector<int16_t> remainders_;
};

}  // namespace sortwire::cli

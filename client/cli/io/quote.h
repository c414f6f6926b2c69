#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace sortwire::cli {

// A piece of a user's file for a message: in quotes, cut short, and with nothing that a terminal would act
// on.
inline std::string quote(std::string_view text) {
  constexpr size_t kLongest = 60;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

}  // namespace sortwire::cli

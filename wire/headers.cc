#include "wire/headers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <random>

namespace sortwire::wire {

bool is_request_id(std::string_view id) {
  const auto is_plain = [](unsigned char letter) {
    return absl::ascii_isalnum(letter) || letter == '-' || letter == '_' || letter == '.';
  };
  return !id.empty() && id.size() <= 64 && std::ranges::all_of(id, is_plain);
}

std::string make_request_id() {
  thread_local std::mt19937_64 random(uint64_t{std::random_device()()} << 32 | std::random_device()());
  return absl::StrCat(absl::Hex(random(), absl::kZeroPad16));
}

}  // namespace sortwire::wire

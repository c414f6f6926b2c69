#pragma once

#include <sys/random.h>

#include <array>
#include <iomanip>
#include <string>

#include "kernels/core/error.h"
#include "wire/system.h"

namespace sortwire {

// 128 random bits, in hexadecimal.
inline std::string make_secret() {
  std::array<uint64_t, 2> bits{};
  check_system(getentropy(bits.data(), sizeof(bits)), "cannot draw random bits");
  return concat(std::hex, std::setfill('0'), std::setw(16), bits[0], std::setw(16), bits[1]);
}

}  // namespace sortwire

// Any bytes are either refused, or are an array whose header can be written and read again.

#include "client/cli/npy/format.h"

#include <cstdlib>

#include "kernels/core/error.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sortwire::cli;
  NpyHeader header;
  try {
    header = read_npy_header({reinterpret_cast<const char*>(data), size}, "array");
  } catch (const sortwire::InvalidArgument&) {
    return 0;
  }
  const ArrayType again = read_npy_header(format_npy_header(header.array), "array").array;
  if (again.type != header.array.type || again.shape != header.array.shape) std::abort();
  if (header.data_bytes <= size - header.size) {
    std::vector<std::byte> target(header.data_bytes);
    rearrange(header, std::as_bytes(std::span(data + header.size, header.data_bytes)), target.data());
  }
  return 0;
}

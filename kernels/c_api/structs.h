// Checks that all of the C API's calls share.
#pragma once

#include <string>
#include <string_view>

#include "kernels/core/overlap.h"

namespace sortwire::c_api {

// Later versions may add fields, so each struct is checked for its size before the next is reached.
template <typename Struct>
const Struct& read_struct(const Struct* structs, size_t i, std::string_view name) {
  if (structs == nullptr) throw InvalidArgument(name, " is null");
  if (const size_t size = structs[i].struct_size; size != sizeof(Struct))
    throw InvalidArgument(name, ": struct_size is ", size, "; expected ", sizeof(Struct));
  return structs[i];
}

// Every array that has bytes must be present and aligned, and none that is written may overlap another.
class ArrayCheck {
 public:
  void add(const void* start, uint64_t bytes, const std::string& name, uint64_t alignment, bool is_written) {
    if (bytes == 0) return;
    if (start == nullptr) throw InvalidArgument(name, " is null");
    if (reinterpret_cast<uintptr_t>(start) % alignment != 0)
      throw InvalidArgument(name, " is not aligned to ", alignment, " bytes");
    overlaps_.add({static_cast<const std::byte*>(start), bytes}, name, is_written);
  }

  void run() { overlaps_.run(); }

 private:
  OverlapCheck overlaps_;
};

}  // namespace sortwire::c_api

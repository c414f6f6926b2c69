// Turns a key's values into what the server sorts: text, or unsigned integers, as narrow as their range
// allows. That halves the memory and the time for most tables.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cli/table/column.h"
#include "client/cpp/request.h"

namespace sortwire::cli {

struct Codes {
  KeyOrder order;
  Bytes bytes;
  // Only text has these. A missing one is null, and empty.
  Array<uint64_t> text_offsets = {};
  std::vector<uint8_t> validity = {};

  Keys keys() const {
    if (validity.empty()) return {order, bytes};
    return {order, bytes, text_offsets, validity};
  }

  std::span<const std::byte> of_row(uint64_t row) const {
    const size_t width = width_of(order.type);
    if (text_offsets.empty()) return {bytes.data() + row * width, width};
    return {bytes.data() + text_offsets[row], bytes.data() + text_offsets[row + 1]};
  }
};

// append(row, text) adds a row's text, or returns false if it is missing.
Codes text_codes(uint64_t size, Direction direction,
                 const std::function<bool(uint64_t, std::string&)>& append);

// Adds one or more key columns whose order is the unified values', with missing ones last in either
// direction. Equal values get equal bytes.
void add_codes(const ValueColumn& values, Direction direction, std::vector<Codes>& keys);

}  // namespace sortwire::cli

#pragma once

#include <cstdint>

#include "kernels/core/job_shape.h"

namespace sortwire::wire {

// gRPC's default, so that a stock client needs no settings.
inline constexpr uint64_t kMaxMessageBytes = 4 * kMiB;
inline constexpr uint64_t kChunkBytes = kMiB;

// A server's --max-columns. The header of a job with more than the most might not fit a message.
inline constexpr uint64_t kDefaultMaxColumns = 4096;
inline constexpr uint64_t kMostColumns = 16'384;

inline void check_column_count(uint64_t count, uint64_t max_columns) {
  if (count > max_columns)
    throw TooLarge("keys and values have ", count, " columns; the server's --max-columns is ", max_columns);
}

// Whether a job's arrays fit one message, with room for their tags or buffer ranges, and for a report.
inline bool fits_one_message(uint64_t data_bytes, const JobShape& shape) {
  const uint64_t arrays = shape.column_count() + 2 * shape.extents.size();
  uint64_t other_bytes = 160 * arrays + kKiB;
  for (size_t i = 0; shape.where && i < shape.where->conditions.size(); ++i) {
    const Constants& constants = shape.where->conditions[i].constants;
    other_bytes += 40 + constants.bytes.size() + constants.text_offsets.size() * sizeof(uint64_t);
  }
  return checked_add(data_bytes, other_bytes) <= kMaxMessageBytes;
}

}  // namespace sortwire::wire

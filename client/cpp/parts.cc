#include "client/cpp/parts.h"

#include <bit>
#include <ranges>

namespace sortwire::client {
namespace {

// A part should repay a call of its own, and fit most servers' memory.
constexpr uint64_t kLeastPartBytes = 2 * kMiB;
constexpr uint64_t kMostPartBytes = 32 * kMiB;
constexpr uint64_t kOffsetBytes = sizeof(uint64_t);

uint64_t bytes_before(const HostJob& job, uint64_t row) {
  const JobShape& shape = job.shape;
  const uint64_t keys = job.keys_before(row);
  const int row_arrays = (job.layout().has_result_offsets ? 2 : 0) + (shape.selection.has_lengths ? 1 : 0);
  uint64_t bytes = job.results_before(row) * shape.result_width() + row * row_arrays * kOffsetBytes;
  for (size_t i = 0; i < shape.column_count(); ++i)
    bytes +=
        shape.is_text(i) ? keys * kOffsetBytes + job.columns[i].text_offsets[keys] : keys * shape.width(i);
  return bytes;
}

}  // namespace

Part whole_of(const JobShape& shape) {
  return {0, shape.is_plain() || !shape.returns_keys ? shape.rows.count : 1};
}

std::vector<Part> cut_into_parts(const HostJob& job, size_t connections) {
  const Part whole = whole_of(job.shape);
  if (whole.end_row <= 1) return {whole};
  const auto size_of = [&](uint64_t rows) { return bytes_before(job, rows); };
  const uint64_t total = size_of(whole.end_row);
  const uint64_t target = std::clamp(divide_up(total, connections), kLeastPartBytes, kMostPartBytes);
  if (total <= target) return {whole};
  std::vector<Part> parts;
  for (uint64_t begin = 0; begin < whole.end_row && job.result_count() != 0; begin = parts.back().end_row) {
    // A part has one row, and as many more as fit.
    const auto ends = std::views::iota(begin + 2, whole.end_row + 1);
    const auto more = std::ranges::upper_bound(ends, size_of(begin) + target, {}, size_of) - ends.begin();
    parts.push_back({begin, begin + 1 + static_cast<uint64_t>(more)});
  }
  return parts;
}

std::string kind_of(const JobShape& shape) {
  const Selection& selection = shape.selection;
  std::string kind = concat(std::bit_width(shape.rows.length), ' ', std::bit_width(shape.result_length()),
                            ' ', shape.result_width(), shape.rows.is_ragged ? " ragged" : "", ' ',
                            std::bit_width(selection.start), selection.is_unsorted, shape.has_unused_slots(),
                            shape.reads_ties());
  for (size_t i = 0; i < shape.column_count(); ++i) kind += concat(' ', shape.width(i));
  return kind;
}

}  // namespace sortwire::client

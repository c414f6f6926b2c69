#include "kernels/cpu/result_store.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/key_parts.h"
#include "kernels/cpu/parallel.h"

namespace sortwire::cpu {
namespace {

constexpr uint64_t kUnused = UINT64_MAX;

bool keeps_positions(const JobShape& shape) { return shape.returns_keys && !shape.is_plain(); }

}  // namespace

ResultStore::ResultStore(const HostJob& job)
    : job_(job), positions_(keeps_positions(job.shape) ? job.result_count() : 0) {
  if (job.shape.selection.has_lengths) std::ranges::fill(positions_, kUnused);
}

uint64_t ResultStore::bytes_needed(const JobShape& shape) {
  return keeps_positions(shape) ? checked_multiply(shape.max_result_count(), 2 * sizeof(uint64_t)) : 0;
}

void ResultStore::store(const Row& row, uint64_t first_rank, std::span<const uint64_t> positions) const {
  const JobShape& shape = job_.shape;
  const uint64_t first = row.result_begin + first_rank;
  const auto store_indices = [&]<typename Index>(Index* indices) {
    std::ranges::transform(positions, indices + first, [begin = row.begin](uint64_t position) {
      return static_cast<Index>(position - begin);
    });
  };
  if (shape.index_type == IndexType::kU32) store_indices(reinterpret_cast<uint32_t*>(job_.indices));
  if (shape.index_type == IndexType::kI64) store_indices(reinterpret_cast<uint64_t*>(job_.indices));
  if (!positions_.empty()) std::ranges::copy(positions, &positions_[first]);
  for (size_t i = 0; i < shape.column_count(); ++i) {
    if (!shape.returns(i) || shape.is_text(i)) continue;
    with_width(shape.width(i), [&, source = job_.columns[i].input](auto width) {
      std::byte* target = job_.columns[i].result + first * width;
      for (size_t j = 0; j < positions.size(); ++j)
        std::memcpy(target + j * width, source + positions[j] * width, width);
    });
  }
}

void ResultStore::finish() const {
  for (size_t i = 0; i < job_.shape.keys.size() && job_.shape.returns_keys; ++i) {
    if (job_.shape.is_text(i)) gather_text(job_.columns[i]);
    if (job_.shape.has_nulls(i)) gather_validity(job_.columns[i]);
  }
}

void ResultStore::gather_text(const Column& column) const {
  const auto text_of = [&](uint64_t slot) {
    return positions_[slot] == kUnused ? "" : text_at(column, positions_[slot]);
  };
  // The result's own offsets may be in memory that a client can change.
  Array<uint64_t> offsets(positions_.size() + 1);
  offsets[0] = 0;
  for_each_index(positions_.size(), [&](uint64_t slot) { offsets[slot + 1] = text_of(slot).size(); });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::ranges::copy(offsets, column.result_text_offsets);
  for_each_index(positions_.size(), [&](uint64_t slot) {
    std::ranges::copy(text_of(slot), reinterpret_cast<char*>(column.result) + offsets[slot]);
  });
}

void ResultStore::gather_validity(const Column& column) const {
  for_each_index(bitmap_bytes(positions_.size()), [&](uint64_t i) {
    unsigned bits = 0;
    for (uint64_t slot = 8 * i; slot < std::min(8 * i + 8, positions_.size()); ++slot)
      bits |= positions_[slot] != kUnused && !is_null(column, positions_[slot]) ? 1U << slot % 8 : 0;
    column.result_validity[i] = static_cast<uint8_t>(bits);
  });
}

}  // namespace sortwire::cpu

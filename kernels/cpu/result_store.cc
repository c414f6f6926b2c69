#include "kernels/cpu/result_store.h"

#include <algorithm>
#include <numeric>

#include "kernels/cpu/key_parts.h"
#include "kernels/cpu/parallel.h"

namespace sortwire::cpu {
namespace {

constexpr uint64_t kUnused = UINT64_MAX;

bool keeps_positions(const JobShape& shape) { return shape.returns_keys && !shape.is_plain(); }

}  // namespace

ResultStore::ResultStore(const HostJob& job, uint64_t slot_count)
    : job_(job), positions_(keeps_positions(job.shape) ? slot_count : 0) {
  if (job.shape.has_unused_slots()) std::ranges::fill(positions_, kUnused);
}

uint64_t ResultStore::bytes_needed(const JobShape& shape) {
  return keeps_positions(shape) ? checked_multiply(shape.max_result_count(), 2 * sizeof(uint64_t)) : 0;
}

void ResultStore::store(const Row& row, uint64_t first_rank, std::span<const uint64_t> positions) const {
  store_entries(job_, row, first_rank, positions.size(), 0,
                [=, begin = row.begin](uint64_t i) { return positions[i] - begin; });
  if (!positions_.empty()) std::ranges::copy(positions, &positions_[row.result_begin + first_rank]);
}

void ResultStore::finish() const {
  for (size_t i = 0; i < job_.shape.keys.size() && job_.shape.returns(i); ++i) {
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

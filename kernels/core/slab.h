// A slab is some consecutive rows of a job. A server's workers run slabs, and a client spreads them over
// connections. A job that returns text or nulls has none, since each entry's place depends on all before it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/core/job.h"

namespace sortwire {

struct Slab {
  uint64_t first_row = 0;
  JobShape shape;

  uint64_t last_row() const { return first_row + shape.rows.count - 1; }
};

inline Slab slab_of(const HostJob& job, uint64_t first_row, uint64_t end_row) {
  const auto longest = [&](const uint64_t* offsets) {
    uint64_t length = 0;
    for (uint64_t i = first_row; i < end_row; ++i) length = std::max(length, offsets[i + 1] - offsets[i]);
    return length;
  };
  JobShape shape = job.shape;
  const uint64_t count = end_row - first_row;
  const uint64_t first_key = job.keys_before(first_row);
  const uint64_t end_key = job.keys_before(end_row);
  shape.rows = shape.rows.is_ragged ? RowShape::ragged(count, longest(job.row_offsets), end_key - first_key)
                                    : RowShape::equal(count, shape.rows.length);
  if (shape.selection.has_row_k) shape.selection.k = longest(job.result_offsets);
  for (size_t i = 0; i < shape.extents.size(); ++i) {
    const uint64_t* text = job.columns[i].text_offsets;
    shape.extents[i] = {shape.is_text(i) ? text[end_key] - text[first_key] : 0,
                        shape.has_nulls(i) ? (end_key - first_key) / 8 + 1 : 0};
  }
  return {first_row, std::move(shape)};
}

// A slab as a job of its own. It views the whole job's columns, and owns offsets and bitmaps that start from
// 0.
class SlabJob {
 public:
  SlabJob(const HostJob& whole, const Slab& slab) : job_{slab.shape} {
    const uint64_t key = whole.keys_before(slab.first_row);
    for (const JobArray& array : arrays_of(slab.shape)) {
      const bool is_text = array.kind == ArrayKind::kKeys && slab.shape.is_text(array.column);
      const uint64_t skipped = array.describes_rows() ? slab.first_row
                               : array.is_result      ? whole.results_before(slab.first_row)
                               : is_text              ? whole.columns[array.column].text_offsets[key]
                                                      : key;
      if (array.kind == ArrayKind::kValidity) {
        copy_bits(array, whole.columns[array.column].validity, key);
        continue;
      }
      job_.place(array, whole.start_of(array) + skipped * array.width);
      if (array.kind == ArrayKind::kRowOffsets || array.kind == ArrayKind::kTextOffsets) rebase(array);
    }
  }
  SlabJob(const SlabJob&) = delete;
  SlabJob& operator=(const SlabJob&) = delete;

  const HostJob& job() const { return job_; }

 private:
  void rebase(const JobArray& array) {
    const auto* offsets = reinterpret_cast<const uint64_t*>(job_.start_of(array));
    if (offsets[0] == 0) return;
    std::vector<uint64_t>& copy = offsets_.emplace_back(offsets, offsets + array.count);
    for (uint64_t& offset : copy) offset -= offsets[0];
    job_.place(array, copy.data());
  }

  void copy_bits(const JobArray& array, const uint8_t* bitmap, uint64_t first) {
    std::vector<uint8_t>& copy = bitmaps_.emplace_back(array.count);
    for (uint64_t i = 0; i < job_.shape.rows.element_count; ++i)
      copy[i / 8] |= static_cast<int>(bit_at(bitmap, first + i)) << i % 8;
    job_.place(array, copy.data());
  }

  HostJob job_;
  std::vector<std::vector<uint64_t>> offsets_;
  std::vector<std::vector<uint8_t>> bitmaps_;
};

}  // namespace sortwire

// One round as a plain job, with the memory for its result: an argsort of integers, or a top-k of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "kernels/core/job.h"
#include "kernels/cpu/array.h"
#include "kernels/cpu/groups.h"

namespace sortwire::cpu {

template <typename Word>
class RoundJob {
 public:
  // Each row keeps as many keys as `result_offsets` gives it room for.
  RoundJob(const Array<Word>& keys, const std::vector<uint64_t>& offsets,
           std::vector<uint64_t> result_offsets, bool finds_ties)
      : keys_(keys),
        offsets_(offsets),
        result_offsets_(std::move(result_offsets)),
        sorted_(finds_ties ? result_offsets_.back() : 0),
        job_{shape(finds_ties)},
        indices_(result_offsets_.back() * job_.shape.index_width()) {
    job_.columns[0] = {reinterpret_cast<const std::byte*>(keys.data()),
                       reinterpret_cast<std::byte*>(sorted_.data())};
    job_.indices = indices_.data();
    if (job_.shape.rows.is_ragged) job_.row_offsets = offsets.data();
    if (job_.shape.selection.has_row_k) job_.result_offsets = result_offsets_.data();
    for (size_t i = 1; i < offsets.size() && job_.shape.selection.has_row_k; ++i)
      row_k_.push_back(result_offsets_[i] - result_offsets_[i - 1]);
    job_.row_k = row_k_.data();
  }

  const HostJob& job() const { return job_; }
  const std::vector<uint64_t>& result_offsets() const { return result_offsets_; }

  // Call it in place of running the job, if all the keys are 0.
  void keep_order() {
    std::ranges::fill(sorted_, 0);
    with_indices([&]<typename Index>(const Index* indices) {
      for_each_piece(result_offsets_, [&](Piece piece) {
        for (uint64_t i = piece.begin; i < piece.end; ++i)
          const_cast<Index*>(indices)[result_offsets_[piece.group] + i] = static_cast<Index>(i);
      });
    });
  }

  void for_each_result(Piece piece, const auto& put) const {
    with_indices([&](const auto* indices) {
      indices += result_offsets_[piece.group];
      for (uint64_t rank = piece.begin; rank < piece.end; ++rank) put(rank, indices[rank]);
    });
  }

  // Calls found(first rank, end rank, an index) for each group of ties that begins in the piece. Where the
  // result ends within a group, the rest of the group is put after it.
  void for_each_tie(Piece piece, const auto& put, const auto& found) const {
    const std::span sorted = row_of(sorted_.data(), result_offsets_, piece.group);
    const std::span keys = row_of(keys_.data(), offsets_, piece.group);
    with_indices([&](const auto* indices) {
      indices += result_offsets_[piece.group];
      uint64_t begin = piece.begin;
      while (begin != 0 && begin < piece.end && sorted[begin] == sorted[begin - 1]) ++begin;
      for (uint64_t end = begin; begin < piece.end; begin = end) {
        while (end < sorted.size() && sorted[end] == sorted[begin]) ++end;
        if (end == sorted.size() && end < keys.size()) {
          for (uint64_t i = uint64_t{indices[end - 1]} + 1; i < keys.size(); ++i) {
            if (keys[i] == sorted[begin]) put(end++, i);
          }
        }
        if (end - begin > 1) found(begin, end, indices[begin]);
      }
    });
  }

 private:
  static std::span<const Word> row_of(const Word* all, const std::vector<uint64_t>& offsets, size_t row) {
    return {all + offsets[row], all + offsets[row + 1]};
  }

  static uint64_t longest_of(const std::vector<uint64_t>& offsets) {
    uint64_t longest = 0;
    for (size_t i = 1; i < offsets.size(); ++i) longest = std::max(longest, offsets[i] - offsets[i - 1]);
    return longest;
  }

  JobShape shape(bool returns_keys) const {
    const uint64_t count = offsets_.size() - 1;
    const uint64_t longest = longest_of(offsets_);
    const bool are_equal = offsets_.back() % count == 0 && offsets_.back() / count == longest;
    JobShape shape{.keys = {{unsigned_type(sizeof(Word))}},
                   .rows = are_equal ? RowShape::equal(count, longest)
                                     : RowShape::ragged(count, longest, offsets_.back()),
                   .returns_keys = returns_keys,
                   .index_type = longest <= kLongestRowForU32 ? IndexType::kU32 : IndexType::kI64};
    if (result_offsets_.back() < offsets_.back()) {
      shape.selection.k = longest_of(result_offsets_);
      shape.selection.has_row_k = !are_equal || *shape.selection.k * count != result_offsets_.back();
    }
    return shape;
  }

  void with_indices(const auto& function) const {
    job_.shape.index_width() == 4 ? function(indices_.as<uint32_t>().data())
                                  : function(indices_.as<uint64_t>().data());
  }

  const Array<Word>& keys_;
  const std::vector<uint64_t>& offsets_;
  const std::vector<uint64_t> result_offsets_;
  std::vector<uint64_t> row_k_;
  Array<Word> sorted_;
  HostJob job_;
  Bytes indices_;
};

}  // namespace sortwire::cpu

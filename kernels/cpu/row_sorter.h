#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/core/job.h"
#include "kernels/core/key_codec.h"
#include "kernels/cpu/array.h"
#include "kernels/cpu/entry.h"
#include "kernels/cpu/result_store.h"
#include "kernels/cpu/select_by_bracket.h"
#include "kernels/cpu/select_by_filter.h"
#include "kernels/cpu/sort.h"
#include "kernels/cpu/tuning.h"

namespace sortwire::cpu {

inline bool filters(const JobShape& shape, const Row& row) {
  return filter_pays(row.length, shape.selection.start, row.result_length);
}

inline bool selects(const JobShape& shape, const Row& row) {
  return filters(shape, row) || bracket_pays(row.length, shape.selection.start, row.result_length);
}

inline bool sorts_keys_alone(const JobShape& shape) {
  return shape.column_count() == 1 && !shape.index_type && shape.selection.is_prefix();
}

// Does the work of a plain job with one key column, for one row after another, reusing its memory.
template <typename Entry>
class RowSorter {
 public:
  // `threads` is how many are free to help with each row.
  RowSorter(const HostJob& job, uint64_t threads) : job_(job), threads_(threads) {}

  void sort(const Row& row) {
    row_ = row;
    with_bits(job_.shape.width(0), [&]<typename Bits>(Bits) { sort_by_one_column<Bits>(); });
  }

 private:
  template <typename Bits>
  Bits* sorted_keys() const {
    return reinterpret_cast<Bits*>(job_.columns[0].result) + row_.result_begin;
  }

  template <typename T>
  std::span<T> room_for_row(Bytes& memory) const {
    if (memory.size() < row_.length * sizeof(T)) {
      memory = {};  // The old memory goes first, so that both are never held.
      memory = Bytes(row_.length * sizeof(T));
    }
    return {reinterpret_cast<T*>(memory.data()), row_.length};
  }

  template <typename Bits>
  void sort_by_one_column() {
    const KeyCodec<Bits> codec(job_.shape.keys[0]);
    const Bits* keys = reinterpret_cast<const Bits*>(job_.columns[0].input) + row_.begin;
    if (sorts_keys_alone(job_.shape) && !selects(job_.shape, row_)) {
      return with_bits(fastest_width(sizeof(Bits)), [&]<typename Code>(Code) {
        if constexpr (sizeof(Code) >= std::max<size_t>(sizeof(Bits), 2)) sort_keys_alone<Code>(keys, codec);
      });
    }
    const std::span<Entry> entries = find_result(keys, codec);
    if (job_.shape.selection.is_unsorted) return store(entries, 0);
    if (job_.shape.returns_keys) {
      for_each_index(row_.result_length, [=, sorted = sorted_keys<Bits>()](uint64_t i) {
        const auto code = static_cast<Bits>(code_of(entries[i]));
        sorted[i] = codec.is_shared(code) ? keys[index_of(entries[i])] : codec.decode(code);
      });
    }
    store(entries, 1);
  }

  std::span<Entry> result_of(std::span<Entry> sorted) const {
    return sorted.subspan(job_.shape.selection.start, row_.result_length);
  }

  // Returns the result's entries, in order.
  template <typename Bits>
  std::span<Entry> find_result(const Bits* keys, KeyCodec<Bits> codec) {
    const uint64_t start = job_.shape.selection.start;
    if (filters(job_.shape, row_)) {
      select_best(std::span(keys, row_.length), codec, start + row_.result_length, threads_, best_);
      return result_of(best_);
    }
    const std::span<Entry> room = room_for_row<Entry>(entries_);
    if (selects(job_.shape, row_)) {
      if (const auto found = select_by_bracket(room, keys, codec, start, row_.result_length); !found.empty())
        return found;
    }
    sort_values(room, [=](uint64_t i) { return pack<Entry>(codec.encode(keys[i]), i); }, threads_);
    return result_of(room);
  }

  // Codes without indices are half the work. The zeros and the NaNs are then copied from the input.
  template <typename Code, typename Bits>
  void sort_keys_alone(const Bits* keys, KeyCodec<Bits> codec) {
    const std::span<Code> codes = room_for_row<Code>(entries_);
    sort_values(codes, [=](uint64_t i) { return Code{codec.encode(keys[i])}; }, threads_);
    Bits* sorted = sorted_keys<Bits>();
    const std::span<Code> kept = codes.first(row_.result_length);
    for_each_index(kept.size(), [=](uint64_t i) { sorted[i] = codec.decode(static_cast<Bits>(kept[i])); });
    if (!codec.is_float()) return;
    for (const Bits shared : {codec.zero_code(), codec.nan_code()}) {
      auto [next, end] = std::ranges::equal_range(kept, Code{shared});
      for (const Bits* key = keys; next != end; ++key) {
        if (codec.encode(*key) == shared) sorted[next++ - kept.begin()] = *key;
      }
    }
  }

  void store(std::span<Entry> order, size_t first_column) const {
    if (job_.shape.selection.is_unsorted) {
      for (Entry& entry : order) entry = pack<Entry>(0, index_of(entry));
      vector_sort(order);
    }
    store_entries(job_, row_, 0, row_.result_length, first_column,
                  [=](uint64_t i) { return index_of(order[i]); });
  }

  const HostJob& job_;
  uint64_t threads_;
  Row row_;
  Bytes entries_;
  std::vector<Entry> best_;
};

}  // namespace sortwire::cpu

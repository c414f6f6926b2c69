#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "kernels/core/job.h"
#include "kernels/core/key_codec.h"
#include "kernels/cpu/array.h"
#include "kernels/cpu/bracket.h"
#include "kernels/cpu/entry.h"
#include "kernels/cpu/select.h"
#include "kernels/cpu/sort_values.h"
#include "kernels/cpu/tuning.h"

namespace sortwire::cpu {

inline bool filters(const JobShape& shape, const Row& row) {
  return shape.keys.size() == 1 && filter_pays(row.length, shape.start + row.result_length);
}

inline bool selects(const JobShape& shape, const Row& row) {
  if (shape.keys.size() > 1) return 3 * row.result_length < row.length;
  return filters(shape, row) || bracket_pays(row.length, shape.start, row.result_length);
}

inline bool sorts_keys_alone(const JobShape& shape) {
  return shape.column_count() == 1 && !shape.index_type && shape.start == 0 && !shape.is_unsorted;
}

// Does a job's work for one row after another, reusing its memory.
template <typename Entry>
class RowSorter {
 public:
  // `threads` is how many are free to help with each row.
  RowSorter(const HostJob& job, uint64_t threads) : job_(job), threads_(threads) {}

  void sort(const Row& row) {
    row_ = row;
    if (job_.shape.keys.size() > 1) return store(order_by_columns(), 0);
    with_bits(job_.shape.width(0), [&]<typename Bits>(Bits) { sort_by_one_column<Bits>(); });
  }

 private:
  template <typename T>
  const T* input(size_t column) const {
    return reinterpret_cast<const T*>(job_.columns[column].input) + row_.begin;
  }

  template <typename T>
  T* result(std::byte* array) const {
    return reinterpret_cast<T*>(array) + row_.result_begin;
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
    const Bits* keys = input<Bits>(0);
    if (sorts_keys_alone(job_.shape) && !selects(job_.shape, row_)) {
      return with_bits(lane_width(sizeof(Bits)), [&]<typename Code>(Code) {
        if constexpr (sizeof(Code) >= std::max<size_t>(sizeof(Bits), 2)) sort_keys_alone<Code>(keys, codec);
      });
    }
    const std::span<Entry> entries = find_result(keys, codec);
    if (job_.shape.is_unsorted) return store(entries, 0);
    if (job_.shape.returns_keys) {
      for_each_index(row_.result_length, [=, sorted = result<Bits>(job_.columns[0].result)](uint64_t i) {
        const auto code = static_cast<Bits>(code_of(entries[i]));
        sorted[i] = codec.is_shared(code) ? keys[index_of(entries[i])] : codec.decode(code);
      });
    }
    store(entries, 1);
  }

  std::span<Entry> result_of(std::span<Entry> sorted) const {
    return sorted.subspan(job_.shape.start, row_.result_length);
  }

  // Its entries, in order.
  template <typename Bits>
  std::span<Entry> find_result(const Bits* keys, KeyCodec<Bits> codec) {
    const uint64_t start = job_.shape.start;
    if (filters(job_.shape, row_)) {
      select_best(std::span(keys, row_.length), codec, start + row_.result_length, threads_, best_);
      return result_of(best_);
    }
    const std::span<Entry> room = room_for_row<Entry>(entries_);
    const auto entry_at = [=](uint64_t i) { return pack<Entry>(codec.encode(keys[i]), i); };
    if (selects(job_.shape, row_)) {
      if (const auto found = select_by_bracket(room, entry_at, start, row_.result_length); !found.empty())
        return found;
    }
    sort_values(room, entry_at, threads_);
    return result_of(room);
  }

  // Codes without indices are half the work. The runs of zeros and of NaNs are then copied from the input.
  template <typename Code, typename Bits>
  void sort_keys_alone(const Bits* keys, KeyCodec<Bits> codec) {
    const std::span<Code> codes = room_for_row<Code>(entries_);
    sort_values(codes, [=](uint64_t i) { return Code{codec.encode(keys[i])}; }, threads_);
    Bits* sorted = result<Bits>(job_.columns[0].result);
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

  // Moves the first `rank` entries to the front. Only those that tie with the next one need the later
  // columns.
  void cut_by_columns(std::span<Entry> entries, uint64_t rank) const {
    for (size_t column = 0; column < job_.shape.keys.size() && rank != 0 && rank != entries.size();
         ++column) {
      with_bits(job_.shape.width(column), [&]<typename Bits>(Bits) {
        const KeyCodec<Bits> codec(job_.shape.keys[column]);
        for_each_index(entries.size(), [=, keys = input<Bits>(column)](uint64_t i) {
          entries[i] = pack<Entry>(codec.encode(keys[index_of(entries[i])]), index_of(entries[i]));
        });
      });
      const auto cut = entries.begin() + static_cast<ptrdiff_t>(rank);
      std::ranges::nth_element(entries, cut);
      const uint64_t code = code_of(*cut);
      const auto first_tie =
          std::partition(entries.begin(), cut, [=](Entry entry) { return code_of(entry) != code; });
      entries = {first_tie,
                 std::partition(cut, entries.end(), [=](Entry entry) { return code_of(entry) == code; })};
      rank = cut - first_tie;
    }
  }

  // Sorts from the last column to the first: each sort is stable, so it leaves its ties in the order of those
  // after it.
  std::span<Entry> order_by_columns() {
    std::span<Entry> order = room_for_row<Entry>(entries_);
    for_each_index(order.size(), [=](uint64_t i) { order[i] = pack<Entry>(0, i); });
    if (selects(job_.shape, row_)) {
      const uint64_t reach = job_.shape.start + row_.result_length;
      cut_by_columns(order, reach);
      cut_by_columns(order.first(reach), job_.shape.start);
      order = result_of(order);
      sort_by_index(order);
    }
    std::span<Entry> step = room_for_row<Entry>(spare_).first(order.size());
    for (size_t column = job_.shape.keys.size(); column-- > 0;) {
      with_bits(job_.shape.width(column), [&]<typename Bits>(Bits) {
        const KeyCodec<Bits> codec(job_.shape.keys[column]);
        const Bits* keys = input<Bits>(column);
        sort_values(
            step, [=](uint64_t i) { return pack<Entry>(codec.encode(keys[index_of(order[i])]), i); },
            threads_);
      });
      for_each_index(step.size(), [=](uint64_t i) { step[i] = order[index_of(step[i])]; });
      std::swap(order, step);
    }
    return selects(job_.shape, row_) ? order : result_of(order);
  }

  static void sort_by_index(std::span<Entry> entries) {
    for (Entry& entry : entries) entry = pack<Entry>(0, index_of(entry));
    vector_sort(entries);
  }

  // Writes the indices, and gathers the columns from `first_column` on.
  void store(std::span<Entry> order, size_t first_column) const {
    const JobShape& shape = job_.shape;
    if (shape.is_unsorted) sort_by_index(order);
    const auto store_indices = [&]<typename Index>(Index* indices) {
      for_each_index(row_.result_length,
                     [=](uint64_t i) { indices[i] = static_cast<Index>(index_of(order[i])); });
    };
    if (shape.index_type == IndexType::kU32) store_indices(result<uint32_t>(job_.indices));
    if (shape.index_type == IndexType::kI64) store_indices(result<uint64_t>(job_.indices));
    for (size_t column = first_column; column < shape.column_count(); ++column) {
      if (!shape.returns(column)) continue;
      // A width known to the compiler turns each copy into one move.
      switch (const uint64_t width = shape.width(column)) {
        case 4: gather(job_.columns[column], std::integral_constant<uint64_t, 4>(), order); break;
        case 8: gather(job_.columns[column], std::integral_constant<uint64_t, 8>(), order); break;
        default: gather(job_.columns[column], width, order);
      }
    }
  }

  template <typename Width>
  void gather(Column column, Width width, std::span<const Entry> order) const {
    const std::byte* source = column.input + row_.begin * width;
    std::byte* target = column.result + row_.result_begin * width;
    for_each_index(row_.result_length, [=](uint64_t i) {
      std::memcpy(target + i * width, source + index_of(order[i]) * width, width);
    });
  }

  const HostJob& job_;
  uint64_t threads_;
  Row row_;
  Bytes entries_;
  Bytes spare_;
  std::vector<Entry> best_;
};

}  // namespace sortwire::cpu

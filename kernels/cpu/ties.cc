#include "kernels/cpu/ties.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/cpu/engine.h"
#include "kernels/cpu/group_shortlist.h"
#include "kernels/cpu/groups.h"
#include "kernels/cpu/key_parts.h"
#include "kernels/cpu/result_store.h"

namespace sortwire::cpu {
namespace {

// For each slot of the sorted rows, it has the index in its row of the key that belongs there.
using Order = std::span<const uint64_t>;

std::vector<uint64_t> slots_before_rows(const HostJob& job) {
  std::vector<uint64_t> offsets(job.shape.rows.count + 1);
  for (uint64_t i = 0; i < offsets.size(); ++i) offsets[i] = job.results_before(i);
  return offsets;
}

// Returns the slots whose flag is set, and then the number of all.
Array<uint64_t> list_flagged(const Array<uint8_t>& flags) {
  const uint64_t stretch_count = divide_up<uint64_t>(flags.size(), kParallelLength);
  const auto for_each_stretch = [&](const auto& function) {
    parallel_stretches(stretch_count, 1, [&](uint64_t begin, uint64_t end) {
      for (uint64_t i = begin; i < end; ++i)
        function(i, i * kParallelLength, std::min<uint64_t>((i + 1) * kParallelLength, flags.size()));
    });
  };
  std::vector<uint64_t> before(stretch_count + 1);
  for_each_stretch([&](uint64_t i, uint64_t begin, uint64_t end) {
    before[i + 1] = std::count(&flags[begin], flags.data() + end, 1);
  });
  std::partial_sum(before.begin(), before.end(), before.begin());
  Array<uint64_t> slots(before.back() + 1);
  for_each_stretch([&](uint64_t i, uint64_t begin, uint64_t /*end*/) {
    for (uint64_t listed = before[i]; listed < before[i + 1]; listed += flags[begin++]) slots[listed] = begin;
  });
  slots[before.back()] = flags.size();
  return slots;
}

// Returns the slots at which the first so many key columns change, or a row starts. `rows` has each row's
// first slot, and the end of the last.
Array<uint64_t> find_group_starts(const HostJob& job, size_t column_count, Order order,
                                  const std::vector<uint64_t>& rows) {
  const RowLayout layout = job.layout();
  Array<uint8_t> is_start(order.size());
  for_each_piece(rows, [&](Piece piece) {
    const Row row = layout[piece.group];
    const uint64_t first = rows[piece.group];
    const uint64_t* indices = order.data() + first;
    for (uint64_t i = piece.begin; i < piece.end; ++i)
      is_start[first + i] = i == 0 || i >= row.length ? 1 : 0;
    for (size_t column = 0; column < column_count; ++column) {
      with_tie_test(job, column, [&](const auto ties) {
        for (uint64_t i = std::max<uint64_t>(piece.begin, 1); i < std::min(piece.end, row.length); ++i)
          is_start[first + i] |= ties(row.begin + indices[i - 1], row.begin + indices[i]) ? 0 : 1;
      });
    }
  });
  return list_flagged(is_start);
}

void store_ranks(const HostJob& job, Ties ties, Order order, const std::vector<uint64_t>& rows,
                 const Array<uint64_t>& starts) {
  const RowLayout layout = job.layout();
  const auto group_at = [&](uint64_t slot) {
    return static_cast<uint64_t>(std::ranges::upper_bound(starts, slot) - starts.begin()) - 1;
  };
  divide_among_threads(rows, [&](const auto& for_each_own) {
    uint64_t next_slot = 0;
    uint64_t group = 0;
    for_each_own([&](Piece piece) {
      const uint64_t first = rows[piece.group];
      if (piece.begin == piece.end) return;
      // Searching for each of many short rows would take longer than ranking them.
      if (first + piece.begin != next_slot) group = group_at(first + piece.begin);
      if (starts[group + 1] == first + piece.begin) ++group;
      const uint64_t first_group = piece.begin == 0 ? group : group_at(first);
      const uint64_t end = std::clamp(layout[piece.group].length, piece.begin, piece.end);
      for (uint64_t i = piece.begin; i < end; ++i) {
        if (starts[group + 1] == first + i) ++group;
        const Standing<> standing{i, group - first_group, starts[group] - first, starts[group + 1] - first};
        store_rank(ties, standing.rank(ties), job.indices, job.shape.index_width(), first + order[first + i]);
      }
      next_slot = first + end;
    });
  });
}

void store_columns(const HostJob& job, std::span<const uint64_t> positions) {
  const ResultStore results(job, positions.size());
  results.store({}, 0, positions);
  results.finish();
}

void store_groups(const HostJob& job, Order order, const Array<uint64_t>& starts) {
  Array<uint64_t> firsts(starts.size() - 1);
  for_each_index(firsts.size(), [&](uint64_t i) { firsts[i] = order[starts[i]]; });
  HostJob keys_alone = job;
  keys_alone.shape.index_type.reset();
  store_columns(keys_alone, firsts);
  if (!job.shape.ties)
    store_entries(job, {}, 0, order.size(), job.shape.column_count(), [=](uint64_t i) { return order[i]; });
  std::ranges::copy(starts, job.group_offsets);
  *job.sizes = {firsts.size(), order.size()};
}

void select_from_groups(const HostJob& job, const SortRound& sort_round) {
  check_text_offsets(job);
  Array<uint64_t> order = sort_positions(job.first_sort(), shortlist_of_groups(job), sort_round);
  const Array<uint64_t> starts = find_group_starts(job, job.shape.groups.columns, order, {0, order.size()});
  const Selection& selection = job.shape.selection;
  uint64_t kept = 0;
  for (size_t group = 0; group + 1 < starts.size(); ++group) {
    job.group_offsets[group] = kept;
    const uint64_t count = selection.kept_of(starts[group + 1] - starts[group]);
    for (uint64_t i = 0; i < count; ++i) order[kept++] = order[starts[group] + selection.start + i];
  }
  job.group_offsets[starts.size() - 1] = kept;
  store_columns(job, std::span(order).first(kept));
  *job.sizes = {starts.size() - 1, kept};
}

// Each key becomes its group's number, or the count if it has no group.
template <typename Code>
void count_groups(const HostJob& job, uint64_t count, const SortRound& sort_round) {
  const uint64_t length = job.shape.rows.length;
  Array<Code> codes(length);
  Array<Code> sorted(length);
  with_bits(job.shape.width(0), [&]<typename Bits>(Bits) {
    const Column column = job.columns[0];
    for_each_index(length, [=, codes = codes.data()](uint64_t i) {
      const uint64_t key = is_null(column, i) ? count : bits_at<Bits>(column.input, i);
      codes[i] = static_cast<Code>(std::min(key, count));
    });
    for_each_index(job.shape.returns_keys ? count : 0,
                   [=](uint64_t i) { reinterpret_cast<Bits*>(column.result)[i] = static_cast<Bits>(i); });
  });
  HostJob sort = job.first_sort();
  sort.sort_codes(sizeof(Code), codes.data(), sorted.data());
  if (length != 0) sort_round(sort);
  for_each_index(count + 1, [&](uint64_t i) {
    job.group_offsets[i] = std::ranges::lower_bound(sorted, static_cast<Code>(i)) - sorted.begin();
  });
}

}  // namespace

void sort_and_read_ties(const HostJob& job, uint64_t keys_at_once, const SortRound& sort_round) {
  const JobShape& shape = job.shape;
  if (shape.selection.k) return select_from_groups(job, sort_round);
  if (const auto count = shape.groups.count) {
    return with_bits(shape.groups.code_width(),
                     [&]<typename Code>(Code) { count_groups<Code>(job, *count, sort_round); });
  }
  Array<uint64_t> order(job.result_count());
  HostJob sort = job.first_sort();
  sort.shape.index_type = IndexType::kI64;
  sort.indices = reinterpret_cast<std::byte*>(order.data());
  const bool is_one_round = shape.keys.size() == 1 && shape.is_plain() && !order.empty();
  is_one_round ? sort_round(sort) : sort_in_rounds(sort, keys_at_once, sort_round);

  const std::vector<uint64_t> rows = slots_before_rows(job);
  const Array<uint64_t> starts = find_group_starts(job, shape.keys.size(), order, rows);
  if (shape.has_unused_slots()) mark_unused(job, 0);
  if (shape.ties) store_ranks(job, *shape.ties, order, rows, starts);
  if (shape.has_groups()) store_groups(job, order, starts);
}

}  // namespace sortwire::cpu

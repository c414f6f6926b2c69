// A round packs as many of the next key columns as fit into one integer, and sorts by it. The groups of keys
// that still tie are the next round's rows, so a later column is read only where the earlier ones tie. Text
// takes a round for every few bytes, after those that its whole group shares.

#include "kernels/cpu/rounds.h"

#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/cpu/array.h"
#include "kernels/cpu/engine.h"
#include "kernels/cpu/entry.h"
#include "kernels/cpu/groups.h"
#include "kernels/cpu/key_parts.h"
#include "kernels/cpu/result_store.h"
#include "kernels/cpu/round_job.h"
#include "kernels/cpu/shortlist.h"
#include "kernels/cpu/sort.h"

namespace sortwire::cpu {
namespace {

// After the first round, reaching a text costs two cache misses: one for its offset, and one for its bytes.
// GCC would drop a call that only prefetches.
[[gnu::always_inline]] inline void fetch_ahead(const Column& column, std::span<const uint64_t> positions,
                                               uint64_t depth) {
  if (positions.size() <= 32) return;
  __builtin_prefetch(column.text_offsets + positions[32]);
  __builtin_prefetch(column.input + column.text_offsets[positions[16]] + depth);
}

// How many bytes from `depth` on all the texts share, nulls aside. It looks ever further, so that it reads at
// most about twice as many.
uint64_t shared_length(const Column& column, std::span<const uint64_t> positions, uint64_t depth,
                       const uint64_t* end_of_order) {
  const auto is_valid = [&](uint64_t position) { return !is_null(column, position); };
  const auto first = std::ranges::find_if(positions, is_valid);
  if (first == positions.end()) return 0;
  for (uint64_t length = 0, window = 32;; window *= 2) {
    std::string_view shared = text_at(column, *first).substr(depth + length, window);
    for (auto other = first + 1; other != positions.end() && !shared.empty(); ++other) {
      fetch_ahead(column, {&*other, end_of_order}, depth + length);
      if (!is_valid(*other)) continue;
      const std::string_view text = text_at(column, *other).substr(depth + length);
      if (!text.starts_with(shared)) shared = {shared.begin(), std::ranges::mismatch(shared, text).in1};
    }
    length += shared.size();
    if (shared.size() < window) return length;
  }
}

// It sorts one batch of rows.
class Rounds {
 public:
  Rounds(const HostJob& job, uint64_t first_row, uint64_t end_row, const SortRound& sort_round)
      : job_(job), sort_round_(sort_round), first_row_(first_row), is_first_(!takes_shortlist(job.shape)) {
    std::vector<uint64_t> listed;
    for (uint64_t i = first_row; i < end_row; ++i) {
      const Row row = layout_[i];
      const uint64_t begin = starts_.back();
      if (row.result_length != 0 && !is_first_) add_shortlist(job, row, listed);
      starts_.push_back(is_first_ ? begin + (row.result_length == 0 ? 0 : row.length) : listed.size());
      if (starts_.back() - begin > layout_.selection.start) rows_.push_back({begin, starts_.back(), i});
    }
    order_ = Array<uint64_t>(starts_.back());
    std::ranges::copy(listed, order_.begin());
  }

  Rounds(const HostJob& job, const std::vector<uint64_t>& positions, const SortRound& sort_round)
      : job_(job), sort_round_(sort_round), starts_{0, positions.size()}, order_(positions.size()) {
    if (!positions.empty()) rows_.push_back({0, positions.size(), 0});
    std::ranges::copy(positions, order_.begin());
  }

  Array<uint64_t> take_order() { return std::move(order_); }

  void sort() {
    open(rows_);
    if (is_first_) {
      for_each_piece(offsets_, [&](Piece piece) {
        const Group& row = groups_[piece.group];
        std::iota(&order_[row.begin] + piece.begin, &order_[row.begin] + piece.end,
                  layout_[row.row].begin + piece.begin);
      });
    }
    while (!groups_.empty() && column_ < column_count_) {
      const std::vector<Field> fields = choose_fields();
      unsigned bits = 0;
      for (const Field& field : fields) bits += field.numbers.bits();
      bits <= 32 ? sort_by<uint32_t>(fields, bits) : sort_by<uint64_t>(fields, bits);
    }
  }

  void store(const ResultStore& results) {
    for (Group& row : rows_) std::tie(row.begin, row.end) = wanted_of(row);
    if (job_.shape.selection.is_unsorted)
      for_each_group(rows_, [&](const Group& row) { vector_sort(members_of(row)); });
    for_each_piece(offsets_of(rows_, size_of), [&](Piece piece) {
      const Group& row = rows_[piece.group];
      results.store(layout_[row.row], piece.begin,
                    members_of(row).subspan(piece.begin, piece.end - piece.begin));
    });
  }

 private:
  // A column's nulls take a round of their own if they have no room beside its values.
  enum class Reading : uint8_t { kAll, kOnlyNulls, kAllButNulls };

  struct Field {
    size_t column;
    Reading reading;
    KeyField numbers;
    bool text_goes_on;
  };

  static uint64_t size_of(const Group& group) { return group.end - group.begin; }
  std::span<uint64_t> members_of(const Group& group) { return {&order_[group.begin], size_of(group)}; }

  // The part of the order that is in the result of the group's row.
  std::pair<uint64_t, uint64_t> wanted_of(const Group& group) const {
    const uint64_t begin = starts_[group.row - first_row_] + layout_.selection.start;
    return {begin, std::min(begin + layout_[group.row].result_length, starts_[group.row - first_row_ + 1])};
  }

  static void for_each_group(std::vector<Group>& groups, const auto& function) {
    parallel_stretches(groups.size(), 256, [&](uint64_t begin, uint64_t end) {
      for (uint64_t i = begin; i < end; ++i) function(groups[i]);
    });
  }

  void open(std::vector<Group> groups) {
    groups_ = std::move(groups);
    offsets_ = offsets_of(groups_, size_of);
  }

  // Calls function(for_each_own) for each thread's share, which calls visit(number among all open keys,
  // part).
  template <typename Function>
  void read_in_parallel(size_t column, Reading reading, const Function& function) {
    with_parts(job_, column, [&](const auto& read) {
      divide_among_threads(offsets_, [&](const auto& for_each_own_piece) {
        function([&](const auto& visit) {
          for_each_own_piece([&](Piece piece) { visit_parts(piece, column, reading, read, visit); });
        });
      });
    });
  }

  [[gnu::always_inline]] void visit_parts(Piece piece, size_t column, Reading reading, const auto read,
                                          const auto& visit) const {
    const bool fetches_ahead = !is_first_ && job_.shape.is_text(column);
    const uint64_t* positions = &order_[groups_[piece.group].begin];
    const uint64_t depth = column == column_ ? groups_[piece.group].depth : 0;
    const uint64_t offset = offsets_[piece.group];
    for (uint64_t i = piece.begin; i < piece.end; ++i) {
      if (fetches_ahead) fetch_ahead(job_.columns[column], {positions + i, order_.end()}, depth);
      Part part = read(positions[i], depth);
      if (reading == Reading::kOnlyNulls || (reading == Reading::kAllButNulls && part.kind == Part::kNull))
        part = {0, reading == Reading::kOnlyNulls ? part.kind : Part::kValue};
      visit(offset + i, part);
    }
  }

  Field measure(size_t column, Reading reading) {
    PartRange all;
    std::mutex mutex;
    read_in_parallel(column, reading, [&](const auto& for_each_own) {
      PartRange own;
      for_each_own([&](uint64_t /*number*/, Part part) { own.add(part); });
      const std::lock_guard lock(mutex);
      all.add(own);
    });
    const KeyField numbers(job_.shape.keys[column], all);
    if (numbers.overflows()) return measure(column, Reading::kOnlyNulls);
    return {column, reading, numbers, (all.kinds & Part::kTextThatGoesOn) != 0};
  }

  std::vector<Field> choose_fields() {
    if (job_.shape.is_text(column_)) {
      for_each_group(groups_, [&](Group& group) {
        group.depth += shared_length(job_.columns[column_], members_of(group), group.depth, order_.end());
      });
    }
    std::vector<Field> fields = {measure(column_, reading_)};
    // Groups that wait for the next column must find it unread.
    for (unsigned bits = fields[0].numbers.bits();
         waiting_.empty() && is_whole(fields.back()) && fields.back().column + 1 < column_count_;) {
      const Field next = measure(fields.back().column + 1, Reading::kAll);
      bits += next.numbers.bits();
      if (bits > 64) break;
      fields.push_back(next);
    }
    return fields;
  }

  static bool is_whole(const Field& field) {
    return !field.text_goes_on && field.reading != Reading::kOnlyNulls;
  }

  template <typename Word>
  void sort_by(const std::vector<Field>& fields, unsigned bits) {
    Array<Word> keys(offsets_.back());
    for (const Field& field : fields) {
      const bool is_first = &field == fields.data();
      if (!is_first && field.numbers.bits() == 0) continue;
      read_in_parallel(field.column, field.reading, [&](const auto& for_each_own) {
        for_each_own([=, words = keys.data(), numbers = field.numbers, shift = field.numbers.bits() % 64](
                         uint64_t i, Part part) {
          words[i] = static_cast<Word>((is_first ? 0 : uint64_t{words[i]} << shift) | numbers(part));
        });
      });
    }
    const Field& last = fields.back();
    const bool is_final = is_whole(last) && last.column + 1 == column_count_;
    const auto reach_of = [&](const Group& group) {
      return job_.shape.selection.k ? std::min(group.end, wanted_of(group).second) - group.begin
                                    : size_of(group);
    };
    RoundJob<Word> round(keys, offsets_, offsets_of(groups_, reach_of), !is_final);
    bits == 0 ? round.keep_order() : sort_round_(round.job());

    std::vector<Group> going_on = reorder(round, is_final ? nullptr : &last);
    is_first_ = false;
    const bool stays = !going_on.empty();
    column_ = last.column + (stays ? 0 : 1);
    reading_ = stays && last.reading == Reading::kOnlyNulls ? Reading::kAllButNulls : Reading::kAll;
    open(stays ? std::move(going_on) : std::exchange(waiting_, {}));
  }

  Array<uint64_t> open_positions() const {
    Array<uint64_t> positions(offsets_.back());
    for_each_piece(offsets_, [&](Piece piece) {
      std::copy_n(&order_[groups_[piece.group].begin + piece.begin], piece.end - piece.begin,
                  &positions[offsets_[piece.group] + piece.begin]);
    });
    return positions;
  }

  // Applies a round's result. Of the groups that tie in its last field, returns those that have more of that
  // column to read, and leaves the others waiting.
  template <typename Word>
  std::vector<Group> reorder(const RoundJob<Word>& round, const Field* last) {
    const Array<uint64_t> before = is_first_ ? Array<uint64_t>() : open_positions();
    std::vector<Group> going_on;
    std::mutex mutex;
    divide_among_threads(round.result_offsets(), [&](const auto& for_each_own) {
      std::vector<Group> own_going_on;
      std::vector<Group> own_waiting;
      for_each_own([&](Piece piece) {
        const Group& group = groups_[piece.group];
        const auto position_of = [before = is_first_ ? nullptr : &before[offsets_[piece.group]],
                                  first = is_first_ ? layout_[group.row].begin : 0](uint64_t index) {
          return before == nullptr ? first + index : before[index];
        };
        const auto put = [&](uint64_t rank, uint64_t index) {
          order_[group.begin + rank] = position_of(index);
        };
        round.for_each_result(piece, put);
        if (last == nullptr) return;
        round.for_each_tie(piece, put, [&](uint64_t begin, uint64_t end, uint64_t index) {
          Group ties{group.begin + begin, group.begin + end, group.row};
          if (layout_.selection.start != 0 && ties.end <= wanted_of(group).first) return;
          if (!goes_on(*last, group, position_of(index), ties.depth)) return own_waiting.push_back(ties);
          own_going_on.push_back(ties);
        });
      });
      const std::lock_guard lock(mutex);
      going_on.insert(going_on.end(), own_going_on.begin(), own_going_on.end());
      waiting_.insert(waiting_.end(), own_waiting.begin(), own_waiting.end());
    });
    return going_on;
  }

  // Whether a group's key has more to read in a field's column, and if so, from what depth.
  bool goes_on(const Field& field, const Group& group, uint64_t position, uint64_t& depth) const {
    if (!field.text_goes_on) return field.reading == Reading::kOnlyNulls;
    const Column& column = job_.columns[field.column];
    const uint64_t next = (field.column == column_ ? group.depth : 0) + kTextBytesInCode;
    if (is_null(column, position) || text_at(column, position).size() <= next) return false;
    depth = next;
    return true;
  }

  const HostJob& job_;
  const RowLayout layout_ = job_.layout();
  const SortRound& sort_round_;
  const uint64_t first_row_ = 0;
  const size_t column_count_ = job_.shape.order_count();
  // Each row of the batch has its part of the order from its entry of these to the next.
  std::vector<uint64_t> starts_ = {0};
  std::vector<Group> rows_;
  // Positions in the input. Within a group they rise.
  Array<uint64_t> order_;
  // Whether the order is still every position of each row.
  bool is_first_ = false;
  // The open groups are read at this column next. Those that are done with it wait until all are.
  size_t column_ = 0;
  Reading reading_ = Reading::kAll;
  std::vector<Group> groups_;
  std::vector<uint64_t> offsets_;
  std::vector<Group> waiting_;
};

}  // namespace

void sort_in_rounds(const HostJob& job, uint64_t keys_at_once, const SortRound& sort_round) {
  check_text_offsets(job);
  const RowLayout layout = job.layout();
  if (job.shape.has_unused_slots()) mark_unused(job, 0);
  const ResultStore results(job, job.result_count());
  std::vector<uint64_t> firsts;
  for (uint64_t i = 0, keys = keys_at_once; i < layout.shape.count && job.result_count() != 0;
       keys += layout.padded(i++).length + 1) {
    if (keys < keys_at_once) continue;
    firsts.push_back(i);
    keys = 0;
  }
  parallel_stretches(firsts.size(), 1, [&](uint64_t begin, uint64_t end) {
    for (uint64_t i = begin; i < end; ++i) {
      Rounds rounds(job, firsts[i], i + 1 < firsts.size() ? firsts[i + 1] : layout.shape.count, sort_round);
      rounds.sort();
      rounds.store(results);
    }
  });
  results.finish();
}

Array<uint64_t> sort_positions(HostJob job, const std::vector<uint64_t>& positions,
                               const SortRound& sort_round) {
  job.shape.selection = {};
  Rounds rounds(job, positions, sort_round);
  rounds.sort();
  return rounds.take_order();
}

uint64_t bytes_for_rounds(const JobShape& shape, uint64_t keys_at_hand) {
  constexpr uint64_t kWord = sizeof(uint64_t);
  // Each key has a place in the order, a word to sort, an index, an entry and the number of its bucket.
  constexpr uint64_t kFirstRound = 2 * kWord + sizeof(uint32_t) + sizeof(WideEntry) + 1;
  // Two keys that tie have a group in two lists, and its offsets and k.
  constexpr uint64_t kTie = 2 * sizeof(Group) + 3 * kWord;
  // Later rounds also copy the order, and need the sorted words to find the ties.
  constexpr uint64_t kEveryRound = kFirstRound + 2 * kWord + kTie / 2;
  const bool takes_one_round = shape.is_plain() && shape.input_width() <= kWord && shape.value_widths.empty();
  const uint64_t bytes_per_key =
      takes_one_round ? kFirstRound + (takes_shortlist(shape) ? kWord : 0) : kEveryRound;
  const uint64_t row_bytes = checked_multiply(std::min(shape.rows.count, keys_at_hand), kTie + kWord);
  // To read ties, every key has a place in the order and a flag, and it may start a group and be its first.
  const uint64_t tie_bytes =
      shape.reads_ties() ? checked_multiply(shape.rows.element_count + shape.rows.count, 3 * kWord + 1) : 0;
  return checked_add(checked_add(checked_multiply(keys_at_hand, bytes_per_key), row_bytes),
                     checked_add(tie_bytes, ResultStore::bytes_needed(shape)));
}

}  // namespace sortwire::cpu

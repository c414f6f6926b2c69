// A top-k with conditions, or by several columns or nulls, in one read of the columns.
//
// That read tests the conditions, and finds the best key that meets them in each group of consecutive keys.
// The first k keys of a row lie in its first k groups, whatever the keys are. Those groups are the shortlist,
// and only their keys are sorted. If k is a large part of the row, the shortlist is the whole row.
//
// Keys are sorted as 64-bit words that hold their columns' codes in turn. If a key may not count, a bit that
// says so comes first.

#include "kernels/cuda/columns/columns.cuh"
#include "kernels/cuda/columns/strip.cuh"
#include "kernels/cuda/primitives/put.cuh"

namespace sortwire::cuda {
namespace {

constexpr unsigned kThreads = 256;
// A thread reads 2^kStripBits keys of a group, and a group is no longer than a warp's strips.
constexpr unsigned kStripBits = 4;
constexpr unsigned kStripLength = 1U << kStripBits;
constexpr unsigned kMostLaneBits = 5;
// A thread writes the words of so many keys, which fill a sector of device memory.
constexpr unsigned kWordsEach = 4;
constexpr uint64_t kLeftOut = UINT64_MAX;

// What the kernels read. The columns are those that are tested, and then those that order.
struct Table {
  const StripColumn* columns;
  unsigned test_count;
  unsigned column_count;
  bool may_leave_out;
  RowLayout rows;
  // A group has 2^group_bits keys.
  unsigned group_bits;

  template <unsigned kLength>
  __device__ Strip<kLength> strip(uint64_t row_number, uint64_t index) const {
    if (row_number >= rows.shape.count) return {};
    const Row row = rows[row_number];
    return {row.begin + index, static_cast<unsigned>(count_within(row.length, index, kLength))};
  }

  template <unsigned kLength>
  __device__ unsigned passing(const Strip<kLength>& strip) const {
    unsigned mask = strip.all();
    for (unsigned i = 0; i < test_count; ++i) mask = strip.passing(in_device_memory(columns)[i], mask);
    return mask;
  }
};

// Equal rows of keys, as a column for each of their words.
struct Words {
  uint64_t* start;
  uint64_t row_length;
  uint64_t count;
};

// Builds the words of kCount consecutive keys, from the highest bit down, and stores each when it is full.
template <unsigned kCount>
class WordWriter {
 public:
  // It stores `stored` of them. Those outside the mask are left out.
  __device__ WordWriter(const Table& table, const Words& words, uint64_t first, unsigned stored,
                        unsigned mask)
      : target_(words.start + first),
        stride_(words.count),
        stored_(stored),
        mask_(mask),
        free_bits_(table.may_leave_out ? 63 : 64) {}

  template <typename ValueOf>
  __device__ void append(unsigned bits, const ValueOf& value_of) {
    if (bits > free_bits_) store();
    free_bits_ -= bits;
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i) words_[i] |= uint64_t{value_of(i)} << free_bits_;
  }

  __device__ void store() {
    Vector<uint64_t, kCount> words;
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i) {
      words.values[i] = (mask_ >> i & 1) != 0 ? words_[i] : kLeftOut;
      words_[i] = 0;
    }
    if (stored_ == kCount && is_aligned<decltype(words)>(target_)) {
      *reinterpret_cast<decltype(words)*>(target_) = words;
    } else {
#pragma unroll
      for (unsigned i = 0; i < kCount; ++i) {
        if (i < stored_) target_[i] = words.values[i];
      }
    }
    target_ += stride_;
    free_bits_ = 64;
  }

 private:
  uint64_t words_[kCount] = {};
  uint64_t* target_;
  uint64_t stride_;
  unsigned stored_;
  unsigned mask_;
  unsigned free_bits_;
};

// The lanes that hold one group.
struct GroupLanes {
  unsigned size;

  __device__ bool any(bool vote) const {
    return (__ballot_sync(kAllLanes, vote) >> (lane_id() & ~(size - 1)) << (kWarpSize - size)) != 0;
  }

  template <typename T>
  __device__ T least(T value) const {
    if (size == kWarpSize) return warp_min(value);
    for (unsigned distance = 1; distance < size; distance *= 2)
      value = lesser(value, read_lane(value, lane_id() ^ distance));
    return value;
  }
};

// Narrows a group to the keys that tie for its best, a column after another, and writes that key's words. A
// column is read only where the keys before it tie.
class GroupContest {
 public:
  __device__ GroupContest(const GroupLanes& team, const Strip<kStripLength>& strip, unsigned passing,
                          WordWriter<1>& writer)
      : team_(team), strip_(strip), writer_(writer), leading_(passing) {}

  __device__ void narrow_by(const StripColumn& column, bool is_last) {
    const bool is_null = column.validity != nullptr && narrow_by_nulls(column);
    column.with_bits([&]<typename Bits>(Bits) { narrow_by_codes<Bits>(column, is_null, is_last); });
  }

 private:
  // Returns whether the best key is null.
  __device__ bool narrow_by_nulls(const StripColumn& column) {
    const unsigned valid = strip_.valid_in(column);
    const bool nulls_lead = column.nulls == NullOrder::kFirst;
    const bool has_leading_kind = team_.any((leading_ & (nulls_lead ? ~valid : valid)) != 0);
    writer_.append(1, [&](unsigned) { return has_leading_kind ? 0U : 1U; });
    leading_ &= has_leading_kind == nulls_lead ? ~valid : valid;
    return has_leading_kind == nulls_lead;
  }

  template <typename Bits>
  __device__ void narrow_by_codes(const StripColumn& column, bool is_null, bool is_last) {
    const bool has_codes = leading_ != 0 && !is_null;
    Code<Bits> codes[kStripLength];
    Code<Bits> own = KeyCodec<Bits>::kLastCode;
    if (has_codes) {
      strip_.load_codes<Bits>(column, leading_, codes);
#pragma unroll
      for (unsigned i = 0; i < kStripLength; ++i) {
        if ((leading_ >> i & 1) != 0) own = lesser(own, codes[i]);
      }
    }
    const Code<Bits> least = team_.least(own);
    writer_.append(8 * sizeof(Bits), [&](unsigned) { return is_null ? 0 : least; });
    if (!has_codes || is_last) return;
#pragma unroll
    for (unsigned i = 0; i < kStripLength; ++i) {
      if (codes[i] != least) leading_ &= ~(1U << i);
    }
  }

  const GroupLanes& team_;
  const Strip<kStripLength>& strip_;
  WordWriter<1>& writer_;
  unsigned leading_;
};

__global__ void __launch_bounds__(kThreads, 3) best_of_groups_kernel(Table table, Words best) {
  await_previous_kernel();
  const unsigned lane_bits = table.group_bits - kStripBits;
  const GroupLanes team{1U << lane_bits};
  const uint64_t group = grid_thread_id() >> lane_bits;
  const uint64_t row = group < best.row_length ? 0 : group / best.row_length;
  const uint64_t strips_before = grid_thread_id() - (row * best.row_length << lane_bits);
  const auto strip = table.strip<kStripLength>(row, strips_before * kStripLength);
  const unsigned passing = table.passing(strip);
  const bool stores = group < best.count && (lane_id() & (team.size - 1)) == 0;
  WordWriter<1> writer(table, best, group, stores ? 1 : 0, team.any(passing != 0) ? 1 : 0);
  GroupContest contest(team, strip, passing, writer);
  for (unsigned i = table.test_count; i < table.column_count; ++i)
    contest.narrow_by(in_device_memory(table.columns)[i], i + 1 == table.column_count);
  writer.store();
}

// Where a row's shortlisted keys are in the row.
struct Shortlist {
  // It lists the same number of groups for each row, rising. With no groups, the shortlist is the whole row.
  Order groups;
  uint64_t groups_each;
  unsigned group_bits;

  __device__ uint64_t index_in_row(uint64_t row, uint64_t index) const {
    if (groups_each == 0) return index;
    return groups[row * groups_each + (index >> group_bits)] << group_bits |
           (index & ((1U << group_bits) - 1));
  }
};

__global__ void __launch_bounds__(kThreads)
    write_words_kernel(Table table, Shortlist shortlist, Words words, uint64_t strips_each) {
  await_previous_kernel();
  const uint64_t row = grid_thread_id() / strips_each;
  if (row >= table.rows.shape.count) return;
  const uint64_t index = (grid_thread_id() - row * strips_each) * kWordsEach;
  const auto strip = table.strip<kWordsEach>(row, shortlist.index_in_row(row, index));
  const unsigned mask = table.passing(strip);
  WordWriter<kWordsEach> writer(table, words, row * words.row_length + index,
                                static_cast<unsigned>(lesser(words.row_length - index, kWordsEach)), mask);
  for (unsigned number = table.test_count; number < table.column_count; ++number) {
    const StripColumn& column = in_device_memory(table.columns)[number];
    const unsigned valid = column.validity == nullptr ? mask : strip.valid_in(column);
    const unsigned behind = column.nulls == NullOrder::kFirst ? valid : ~valid;
    if (column.validity != nullptr) writer.append(1, [&](unsigned i) { return behind >> i & 1; });
    column.with_bits([&]<typename Bits>(Bits) {
      Code<Bits> codes[kWordsEach];
      strip.load_codes<Bits>(column, mask & valid, codes);
      writer.append(8 * sizeof(Bits), [&](unsigned i) { return (valid >> i & 1) != 0 ? codes[i] : 0; });
    });
  }
  writer.store();
}

// Turns places in the shortlist into places in the row. `words` is null if every key counts.
__global__ void restore_indices_kernel(Order order, RowLayout listed, Shortlist shortlist,
                                       const uint64_t* words) {
  await_previous_kernel();
  for (uint64_t slot = grid_thread_id(); slot < slot_count(order, listed); slot += grid_thread_count()) {
    const Row row = listed[row_of_result(listed, slot)];
    const bool is_unused = words != nullptr && words[row.begin + order[slot]] >> 63 != 0;
    order.set(slot, is_unused ? UINT64_MAX : shortlist.index_in_row(row.number, order[slot]));
  }
}

// It is 0 if groups would not pay. They make the two selections about equally long.
unsigned choose_group_bits(const JobShape& shape) {
  const RowShape& rows = shape.rows;
  const uint64_t reach = lesser(shape.selection.start, rows.length) + shape.result_length();
  if (rows.is_ragged || rows.length < 8 * kKiB || rows.length / reach < 4 * kStripLength) return 0;
  return std::clamp<unsigned>(std::bit_width(rows.length / reach) / 2, kStripBits,
                              kStripBits + kMostLaneBits);
}

Table describe(Launcher& launcher, const DeviceJob& job) {
  const JobShape& shape = job.shape;
  std::vector<StripColumn> columns;
  const auto add = [&](size_t i) -> StripColumn& {
    StripColumn& column = columns.emplace_back(
        StripColumn{job.columns[i].input, shape.has_nulls(i) ? job.columns[i].validity : nullptr,
                    static_cast<uint32_t>(shape.width(i)), shape.keys[i].nulls});
    with_bits(column.width, [&]<typename Bits>(Bits) { new (column.codec) KeyCodec<Bits>(shape.keys[i]); });
    return column;
  };
  if (shape.where) {
    auto* on_device = launcher.scratch.take<BitRange>(shape.where->most_ranges);
    std::vector<BitRange> ranges;
    for (const Where::Test& test : shape.where->tests) {
      add(test.column).range_count = test.ranges.size();
      if (on_device != nullptr) columns.back().ranges = on_device + ranges.size();
      ranges.insert(ranges.end(), test.ranges.begin(), test.ranges.end());
    }
    put(launcher, ranges, on_device);
  }
  const auto test_count = static_cast<unsigned>(columns.size());
  for (size_t i = 0, count = shape.order_count(); i < count; ++i) add(i);
  auto* on_device = launcher.scratch.take<StripColumn>(columns.size());
  put(launcher, columns, on_device);
  // Ragged rows have no gaps, so their words can be written as if they were one row.
  const RowLayout rows = shape.rows.is_ragged ? RowLayout{RowShape::equal(1, shape.rows.element_count)}
                                              : without_k(job.layout());
  return {on_device,
          test_count,
          static_cast<unsigned>(columns.size()),
          shape.has_unused_slots(),
          rows,
          choose_group_bits(shape)};
}

// Returns the job with words in place of its columns, in rows of this shape. All its keys count.
DeviceJob with_words(Launcher& launcher, const DeviceJob& job, const RowShape& rows) {
  Fill fill{0, job.shape.has_unused_slots() ? 1U : 0U};
  for (size_t i = 0, count = job.shape.order_count(); i < count; ++i) fill = fill.after_column(job.shape, i);
  auto* words = launcher.scratch.take<uint64_t>(checked_multiply(fill.word + 1, rows.element_count));
  DeviceJob packed = job_of_words(job, rows, words, fill.word + 1);
  packed.shape.selection.has_lengths = false;
  packed.lengths = nullptr;
  return packed;
}

Words words_of(const DeviceJob& packed, uint64_t row_length) {
  return {reinterpret_cast<uint64_t*>(packed.start_of({ArrayKind::kKeys})), row_length,
          packed.shape.rows.element_count};
}

Grid grid_for(uint64_t threads) { return {divide_up(threads, kThreads), kThreads, 0, Start::kEarly}; }

Shortlist find_best_groups(Launcher& launcher, const DeviceJob& job, const Table& table, IndexType type) {
  const RowShape& rows = job.shape.rows;
  const uint64_t reach = job.shape.selection.start + job.shape.result_length();
  const uint64_t group_count = divide_up(rows.length, uint64_t{1} << table.group_bits);
  const Shortlist shortlist{take_order(launcher.scratch, type, rows.count * reach), reach, table.group_bits};
  const Scratch::Scope scope(launcher.scratch);
  DeviceJob best = with_words(launcher, job, RowShape::equal(rows.count, group_count));
  best.shape.selection = {.k = reach, .is_unsorted = true};
  best.result_offsets = nullptr;
  launcher.launch<best_of_groups_kernel>(
      grid_for(rows.count * group_count << (table.group_bits - kStripBits)), table,
      words_of(best, group_count));
  order_by_words(launcher, best, shortlist.groups);
  return shortlist;
}

}  // namespace

bool takes_shortlist(const JobShape& shape) {
  return shape.where || ((shape.keys.size() > 1 || !shape.is_plain()) && choose_group_bits(shape) != 0);
}

void shortlist(Launcher& launcher, const DeviceJob& job, const Order& result) {
  const Scratch::Scope scope(launcher.scratch);
  launcher.kernels_used.add(Kernel::kShortlist);
  const Table table = describe(launcher, job);
  const bool has_groups = table.group_bits != 0;
  const Shortlist listed = has_groups ? find_best_groups(launcher, job, table, result.type) : Shortlist{};
  const uint64_t length = has_groups ? listed.groups_each << table.group_bits : table.rows.shape.length;
  const DeviceJob packed = with_words(
      launcher, job,
      has_groups ? RowShape::equal(job.shape.rows.count, length) : without_gaps(job.layout()).shape);
  const Words words = words_of(packed, length);
  const uint64_t strips_each = divide_up(length, kWordsEach);
  launcher.launch<write_words_kernel>(grid_for(table.rows.shape.count * strips_each), table, listed, words,
                                      strips_each);

  // In the order of the row, unused slots would lie among the others. A sort of the indices puts them last.
  const bool needs_closing_up = job.shape.selection.is_unsorted && table.may_leave_out;
  const Order order = needs_closing_up ? take_order(launcher.scratch, result.type, result.count) : result;
  order_by_words(launcher, packed, order);
  Grid grid = grid_for_keys(launcher, order.count);
  grid.start = Start::kEarly;
  launcher.launch<restore_indices_kernel>(grid, order, packed.layout(), listed,
                                          table.may_leave_out ? words.start : nullptr);
  if (needs_closing_up)
    sort_column(launcher, {{unsigned_type(width_of(result.type))}, order.indices, result.indices},
                rows_of_result(packed.layout()));
}

}  // namespace sortwire::cuda

// Each thread reads a stretch of the row, and remembers the best few codes of the groups that it meets, in a
// table that fits its cache. A key that is worse than all of its group's is left out. A group that finds no
// room in the table keeps all its keys, so the table changes only the speed.

#include "kernels/cpu/group_shortlist.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "kernels/cpu/key_parts.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/shortlist.h"

namespace sortwire::cpu {
namespace {

constexpr uint64_t kMostRemembered = 128;

using Batch = std::span<const uint64_t>;

// It reads a batch of keys. A key's *name* is the bits of its group columns, packed into words. Two keys with
// one name are in one group, unless they have long text, of which a name holds only a hash. A group may have
// several names, which costs only some speed.
class BatchReader {
 public:
  explicit BatchReader(const HostJob& job) : job_(job) { read({}); }

  size_t word_count() const { return names_.size(); }
  const uint64_t* words(size_t word) const { return names_[word].data(); }

  void read(Batch batch) {
    const bool is_dense = !batch.empty() && batch.back() - batch.front() == batch.size() - 1;
    has_long_text = false;
    is_dense ? read(batch.size(), [first = batch.front()](size_t i) { return first + i; })
             : read(batch.size(), [positions = batch.data()](size_t i) { return positions[i]; });
  }

  static constexpr size_t kMostKeys = 512;
  using Words = std::array<uint64_t, kMostKeys>;

  // They are those of the first column after the group's.
  Words codes = {};
  bool has_long_text = false;

 private:
  void read(size_t count, const auto position_of) {
    const JobShape& shape = job_.shape;
    size_t word_count = 0;
    unsigned room = 0;
    const auto append = [&](unsigned width, const auto field_at) {
      const bool is_new = room < width;
      if (is_new && ++word_count > names_.size()) names_.emplace_back();
      const unsigned shift = is_new ? 0 : 64 - room;
      room = 64 - shift - width;
      uint64_t* words = names_[word_count - 1].data();
      for (size_t i = 0; i < count; ++i)
        words[i] = (is_new ? 0 : words[i]) | uint64_t{field_at(position_of(i))} << shift;
    };
    for (size_t number = 0; number < shape.groups.columns; ++number) {
      const Column column = job_.columns[number];
      if (shape.is_text(number)) {
        with_parts(job_, number, [&](const auto part_at) {
          append(64, [&](uint64_t position) { return name_of_text(column, position, part_at(position, 0)); });
        });
      } else {
        with_bits(shape.width(number), [&]<typename Bits>(Bits) {
          append(8 * sizeof(Bits), [=](uint64_t position) { return bits_at<Bits>(column.input, position); });
        });
      }
      if (shape.has_nulls(number))
        append(1, [=](uint64_t position) { return bit_at(column.validity, position); });
    }
    const uint64_t null_code = shape.keys[shape.groups.columns].nulls == NullOrder::kFirst ? 0 : UINT64_MAX;
    with_parts(job_, shape.groups.columns, [&, codes = codes.data()](const auto part_at) {
      for (size_t i = 0; i < count; ++i) {
        const Part part = part_at(position_of(i), 0);
        codes[i] = part.kind == Part::kNull ? null_code : part.code;
      }
    });
  }

  // The last byte of a code tells long text from short.
  uint64_t name_of_text(const Column& column, uint64_t position, Part part) {
    if (part.kind != Part::kTextThatGoesOn) return part.code;
    has_long_text = true;
    return std::hash<std::string_view>()(text_at(column, position)) << 8 | (part.code & 0xff);
  }

  const HostJob& job_;
  std::vector<Words> names_;
};

class GroupSieve {
 public:
  GroupSieve(const HostJob& job, uint64_t reach, uint64_t length)
      : job_(job),
        batch_(job),
        heap_begin_(kNameBegin + batch_.word_count()),
        record_length_(heap_begin_ + reach),
        most_records_(std::min<uint64_t>({UINT16_MAX, kMostWords / record_length_, length / record_length_})),
        slots_(2 * std::bit_ceil(most_records_ + 1)),
        records_(record_length_, UINT64_MAX) {}

  // Calls keep(position) for those that are among their group's best so far, and perhaps remembers them.
  void sift(Batch positions, bool remembers, const auto& keep) {
    for (size_t begin = 0; begin < positions.size(); begin += BatchReader::kMostKeys) {
      const Batch batch =
          positions.subspan(begin, std::min(BatchReader::kMostKeys, positions.size() - begin));
      batch_.read(batch);
      // A key that was remembered may be the worst itself.
      const uint64_t limit = remembers ? uint64_t{kLimit} : heap_begin_;
      for (const uint16_t i : find_doubtful(batch.size(), limit)) {
        uint64_t* record = record_of(i, batch[i]);
        if (record != nullptr && batch_.codes[i] > record[limit]) continue;
        keep(batch[i]);
        if (record != nullptr && remembers) remember(record, batch_.codes[i]);
      }
    }
  }

 private:
  // A record has the worst code that a further key may have, one of the group's positions, its name, and a
  // heap of its best codes. The first is a blank, which free slots lead to.
  enum Field : uint8_t { kLimit, kPosition, kNameBegin };
  static constexpr uint64_t kMostWords = uint64_t{1} << 20;

  // Most keys are past the limit of the record in their own slot, which this finds with no branches.
  std::span<const uint16_t> find_doubtful(size_t count, uint64_t limit) {
    const auto find = [&](const auto word_count) {
      constexpr uint64_t kMultiplier = 0x9e37'79b9'7f4a'7c15;
      const unsigned shift = 64 - std::countr_zero(slots_.size());
      size_t found = 0;
      for (size_t i = 0; i < count; ++i) {
        uint64_t hash = 0;
        for (size_t word = 0; word < word_count; ++word)
          hash = (hash ^ hash >> 32 ^ batch_.words(word)[i]) * kMultiplier;
        homes_[i] = static_cast<uint32_t>(hash >> shift);
        const uint64_t* record = record_in(homes_[i]);
        doubtful_[found] = static_cast<uint16_t>(i);
        const uint64_t doubt =
            name_difference(record, i, word_count) | (batch_.codes[i] <= record[limit] ? 1 : 0);
        found += doubt != 0 || batch_.has_long_text ? 1 : 0;
      }
      return std::span(doubtful_).first(found);
    };
    const size_t word_count = batch_.word_count();
    return word_count == 1   ? find(std::integral_constant<size_t, 1>())
           : word_count == 2 ? find(std::integral_constant<size_t, 2>())
                             : find(word_count);
  }

  uint64_t* record_in(size_t slot) { return &records_[slots_[slot] * record_length_]; }

  uint64_t name_difference(const uint64_t* record, size_t i, size_t word_count) const {
    uint64_t bits = 0;
    for (size_t word = 0; word < word_count; ++word)
      bits |= record[kNameBegin + word] ^ batch_.words(word)[i];
    return bits;
  }

  bool has_same_texts(uint64_t position, uint64_t other) const {
    for (size_t i = 0; i < job_.shape.groups.columns && batch_.has_long_text; ++i) {
      if (job_.shape.is_text(i) && text_at(job_.columns[i], position) != text_at(job_.columns[i], other))
        return false;
    }
    return true;
  }

  // It is null for a new group that there is no room for.
  uint64_t* record_of(size_t i, uint64_t position) {
    constexpr size_t kMostProbes = 16;
    for (size_t probe = 0; probe < kMostProbes; ++probe) {
      const size_t slot = (homes_[i] + probe) & (slots_.size() - 1);
      if (slots_[slot] == 0) return add_record(slot, i, position);
      uint64_t* record = record_in(slot);
      if (name_difference(record, i, batch_.word_count()) == 0 && has_same_texts(position, record[kPosition]))
        return record;
    }
    return nullptr;
  }

  uint64_t* add_record(size_t slot, size_t i, uint64_t position) {
    if (records_.size() / record_length_ > most_records_) return nullptr;
    slots_[slot] = static_cast<uint16_t>(records_.size() / record_length_);
    records_.resize(records_.size() + record_length_, UINT64_MAX);
    uint64_t* record = record_in(slot);
    record[kPosition] = position;
    for (size_t word = 0; word < batch_.word_count(); ++word)
      record[kNameBegin + word] = batch_.words(word)[i];
    return record;
  }

  void remember(uint64_t* record, uint64_t code) const {
    const std::span heap(record + heap_begin_, record + record_length_);
    std::ranges::pop_heap(heap);
    heap.back() = code;
    std::ranges::push_heap(heap);
    // A later key loses a tie. But nulls share the two extreme codes, and other columns or more text may
    // follow.
    const size_t column = job_.shape.groups.columns;
    const bool is_whole = column + 1 == job_.shape.order_count() && !job_.shape.is_text(column);
    const uint64_t worst = heap.front();
    record[kLimit] = worst - (is_whole && worst != 0 && worst != UINT64_MAX ? 1 : 0);
  }

  const HostJob& job_;
  BatchReader batch_;
  const uint64_t heap_begin_;
  const uint64_t record_length_;
  const uint64_t most_records_;
  std::vector<uint16_t> slots_;
  std::vector<uint64_t> records_;
  // Each key of the batch has the slot that its name leads to first.
  std::array<uint32_t, BatchReader::kMostKeys> homes_ = {};
  std::array<uint16_t, BatchReader::kMostKeys> doubtful_ = {};
};

std::vector<uint64_t> sift(const HostJob& job, uint64_t reach, uint64_t begin, uint64_t end) {
  GroupSieve sieve(job, reach, end - begin);
  std::vector<uint64_t> kept;
  for_each_meeting(job, begin, end, [&](Batch positions) {
    sieve.sift(positions, true, [&](uint64_t position) { kept.push_back(position); });
  });
  // Later keys have overtaken many of those.
  size_t count = 0;
  sieve.sift(kept, false, [&](uint64_t position) { kept[count++] = position; });
  kept.resize(count);
  return kept;
}

}  // namespace

std::vector<uint64_t> shortlist_of_groups(const HostJob& job) {
  const uint64_t length = job.shape.rows.length;
  const Selection& selection = job.shape.selection;
  const uint64_t reach = std::max<uint64_t>(std::min(selection.start, length) + selection.kept_of(length), 1);
  std::vector<uint64_t> positions;
  const auto append = [&](std::span<const uint64_t> more) {
    positions.insert(positions.end(), more.begin(), more.end());
  };
  if (reach > kMostRemembered || reach > length) {
    for_each_meeting(job, 0, length, append);
    return positions;
  }
  std::vector<std::vector<uint64_t>> parts(std::min(thread_count(), divide_up(length, kParallelLength)));
  parallel_stretches(parts.size(), 1, [&](uint64_t begin, uint64_t end) {
    const uint64_t stretch = divide_up<uint64_t>(length, parts.size());
    for (uint64_t i = begin; i < end; ++i)
      parts[i] = sift(job, reach, i * stretch, std::min((i + 1) * stretch, length));
  });
  for (const std::vector<uint64_t>& part : parts) append(part);
  return positions;
}

}  // namespace sortwire::cpu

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
constexpr uint64_t kTableWords = uint64_t{1} << 19;

class GroupSieve {
 public:
  GroupSieve(const HostJob& job, uint64_t reach, uint64_t length)
      : job_(job),
        reach_(reach),
        slots_(std::bit_floor(std::min(kTableWords / (reach + kSlotWords), length / reach + 1))),
        best_(slots_.size() * reach, UINT64_MAX) {}

  // Adds those of a batch that are among their group's best so far.
  void add(std::span<const uint64_t> positions, std::vector<uint64_t>& kept) {
    read(positions);
    for (size_t i = 0; i < positions.size(); ++i) {
      Slot* slot = slot_of(i, positions[i]);
      if (slot != nullptr && codes_[i] > slot->worst) continue;
      kept.push_back(positions[i]);
      if (slot != nullptr) remember(*slot, codes_[i]);
    }
  }

  // Returns how many of a batch are still among the best, and moves those to `kept`.
  size_t keep_best(std::span<const uint64_t> positions, uint64_t* kept) {
    read(positions);
    size_t count = 0;
    for (size_t i = 0; i < positions.size(); ++i) {
      const Slot* slot = slot_of(i, positions[i]);
      if (slot == nullptr || codes_[i] <= slot->worst) kept[count++] = positions[i];
    }
    return count;
  }

  static constexpr size_t kBatchLength = 1024;

 private:
  struct Slot {
    uint64_t hash = 0;
    // It is one of the group's keys.
    uint64_t position = kFree;
    uint64_t worst = UINT64_MAX;
  };

  static constexpr uint64_t kSlotWords = sizeof(Slot) / sizeof(uint64_t);
  static constexpr uint64_t kFree = UINT64_MAX;
  static constexpr uint64_t kOddMultiplier = 0x9e37'79b9'7f4a'7c15;

  void read(std::span<const uint64_t> positions) {
    const size_t group_columns = job_.shape.groups.columns;
    hashes_.fill(0);
    for (size_t column = 0; column < group_columns; ++column) {
      with_parts(job_, column, [&](const auto part_at) {
        for (size_t i = 0; i < positions.size(); ++i) {
          const Part part = part_at(positions[i], 0);
          uint64_t word = part.kind == Part::kNull ? 0 : part.code;
          if (part.kind == Part::kTextThatGoesOn)
            word = std::hash<std::string_view>()(text_at(job_.columns[column], positions[i]));
          hashes_[i] = (std::rotl(hashes_[i], 29) ^ word) * kOddMultiplier;
          kinds_[i] = part.kind;
        }
      });
    }
    const uint64_t null_code = job_.shape.keys[group_columns].nulls == NullOrder::kFirst ? 0 : UINT64_MAX;
    with_parts(job_, group_columns, [&](const auto part_at) {
      for (size_t i = 0; i < positions.size(); ++i) {
        const Part part = part_at(positions[i], 0);
        codes_[i] = part.kind == Part::kNull ? null_code : part.code;
      }
    });
  }

  // One column's whole code has a hash of its own, since the multiplier is odd.
  bool is_told_by_hash(size_t i) const {
    return job_.shape.groups.columns == 1 && (kinds_[i] & (Part::kValue | Part::kNan)) != 0;
  }

  bool are_one_group(uint64_t position, uint64_t other) const {
    bool is_tie = true;
    for (size_t column = 0; column < job_.shape.groups.columns && is_tie; ++column)
      with_tie_test(job_, column, [&](const auto& ties) { is_tie = ties(position, other); });
    return is_tie;
  }

  Slot* slot_of(size_t i, uint64_t position) {
    constexpr uint64_t kMostProbes = 8;
    // Such a group's slot needs no key to compare with.
    constexpr uint64_t kTold = kFree - 1;
    const uint64_t mark = is_told_by_hash(i) ? kTold : position;
    const uint64_t home = (hashes_[i] >> 32) * slots_.size() >> 32;
    for (uint64_t probe = 0; probe < kMostProbes; ++probe) {
      Slot& slot = slots_[(home + probe) & (slots_.size() - 1)];
      if (slot.position == kFree) return &(slot = {hashes_[i], mark});
      if (slot.hash != hashes_[i]) continue;
      if (mark == kTold || slot.position == kTold ? mark == slot.position
                                                  : are_one_group(position, slot.position))
        return &slot;
    }
    return nullptr;
  }

  void remember(Slot& slot, uint64_t code) {
    const std::span heap = std::span(best_).subspan((&slot - slots_.data()) * reach_, reach_);
    std::ranges::pop_heap(heap);
    heap.back() = code;
    std::ranges::push_heap(heap);
    slot.worst = heap.front();
  }

  const HostJob& job_;
  const uint64_t reach_;
  std::vector<Slot> slots_;
  // Each slot has a heap of `reach_` codes here.
  std::vector<uint64_t> best_;
  // These describe the batch at hand: each key's group, and its first code after the group's columns.
  std::array<uint64_t, kBatchLength> hashes_{};
  std::array<Part::Kind, kBatchLength> kinds_{};
  std::array<uint64_t, kBatchLength> codes_{};
};

std::vector<uint64_t> sift(const HostJob& job, uint64_t reach, uint64_t begin, uint64_t end) {
  constexpr size_t kBatchLength = GroupSieve::kBatchLength;
  GroupSieve sieve(job, reach, end - begin);
  std::vector<uint64_t> kept;
  for_each_meeting(job, begin, end, [&](std::span<const uint64_t> positions) {
    for (size_t i = 0; i < positions.size(); i += kBatchLength)
      sieve.add(positions.subspan(i, std::min(kBatchLength, positions.size() - i)), kept);
  });
  size_t count = 0;
  for (size_t i = 0; i < kept.size(); i += kBatchLength)
    count += sieve.keep_best(std::span(kept).subspan(i, std::min(kBatchLength, kept.size() - i)), &kept[count]);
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

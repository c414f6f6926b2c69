// Codes in a block's registers. Each warp holds a stretch of them, which its lanes take in turn as their
// items.
//
// A set of them is passed around as marks: a bit for each, in the order of the row, 32 to a thread.
#pragma once

#include <cstdint>

#include "kernels/core/selection.h"
#include "kernels/cuda/select/candidates.cuh"
#include "kernels/cuda/select/cut.cuh"

namespace sortwire::cuda {

template <typename Bits, unsigned kItems>
class HeldCodes {
 public:
  using Code = cuda::Code<Bits>;

  // Loads `count` candidates, at most kItems for each thread, from number `first` on.
  template <typename Count>
  __device__ HeldCodes(const Candidates<Bits, Count>& candidates, Count first, unsigned count) {
    // A thread's items come in whole steps.
    unsigned per_thread = kStep;
#pragma unroll
    for (unsigned items = kStep; items < kItems; items += kStep)
      per_thread += count > items * blockDim.x ? kStep : 0;
    first_ = warp_id() * kWarpSize * per_thread;
    count_ = count_within(count, first_, kWarpSize * per_thread);
    const unsigned own_count = (count_ + kWarpSize - 1 - lane_id()) / kWarpSize;
    real_items_ = static_cast<unsigned>((uint64_t{1} << own_count) - 1);
    load_keys(candidates, first + first_ + lane_id());
    if (!candidates.codec.is_identity())
      for_each_item([&](unsigned i) { codes_[i] = candidates.codec.encode_in(codes_[i]); });
  }

  __device__ void save(Bits* codes) const {
    codes += first_ + lane_id();
    for_each_item([&](unsigned i) {
      if (is_real(i)) codes[i * kWarpSize] = static_cast<Bits>(codes_[i]);
    });
  }

  // Returns the range of the threads' least codes. It starts at the least of all, and holds at least one for
  // each thread.
  __device__ Range<Code> leading_range(Block& block) const {
    Code least = KeyCodec<Bits>::kLastCode;
    for_each_item([&](unsigned i) { least = lesser(least, codes_[i]); });
    return block.widest(Range<Code>{least, is_real(0) ? least : 0});
  }

  __device__ void tighten(Block& block, Cut<Bits, uint32_t>& cut) const {
    // Subtraction wraps, so a code outside the range is far from both of its ends.
    Code above_low = cut.span;
    Code below_high = cut.span;
    for_each_item([&](unsigned i) {
      above_low = lesser(above_low, codes_[i] - cut.low);
      below_high = lesser(below_high, cut.low + cut.span - codes_[i]);
    });
    const Range<Code> range = block.widest(Range<Code>{above_low, cut.span - below_high});
    cut = {cut.low + range.low, range.high - range.low, cut.wanted};
  }

  template <typename Count>
  __device__ void count_into(uint32_t* bins, const Cut<Bits, Count>& cut) const {
    const unsigned shift = cut.shift();
    const Code first = cut.low >> shift;
    const Code spare = Block::bin_count();
    // Counting the codes that are out of range into a spare bin costs less than a branch.
    for_each_item([&](unsigned i) {
      atomicAdd(&bins[static_cast<unsigned>(lesser((codes_[i] >> shift) - first, spare))], 1U);
    });
  }

  // It counts only this thread's own codes.
  __device__ unsigned count_up_to(Code last) const { return __popc(items_up_to(last)); }

  // Marks the codes that come before a cut that is found, and takes the ties among them off it.
  template <typename Count>
  __device__ unsigned mark_before(Block& block, Cut<Bits, Count>& cut) const {
    const unsigned marks = mark_up_to(cut.low);
    if (cut.wanted == cut.kAll) return marks;
    const unsigned below = cut.low == 0 ? 0 : mark_up_to(cut.low - 1);
    unsigned ties = marks & ~below;
    const Sums<unsigned> sums = block.sum(static_cast<unsigned>(__popc(ties)));
    if (cut.wanted <= sums.before) ties = 0;
    while (ties != 0 && sums.before + __popc(ties) > cut.wanted) ties ^= 1U << (bits_in(ties) - 1);
    cut.wanted -= lesser(cut.wanted, sums.total);
    return below | ties;
  }

  // Calls write(place in the list, number among the held codes) for each mark. Returns how many there are.
  template <typename Write>
  __device__ unsigned list(Block& block, unsigned marks, const Write& write) const {
    Sums<unsigned> sums = block.sum(static_cast<unsigned>(__popc(marks)));
    for_each_bit(marks, [&](unsigned bit) { write(sums.before++, first_ + lane_id() * kWarpSize + bit); });
    __syncthreads();
    return sums.total;
  }

 private:
  // Items come this many at a time, which can overlap.
  static constexpr unsigned kStep = 8;

  __device__ bool is_real(unsigned item) const { return (real_items_ >> item & 1) != 0; }

  template <typename Function>
  __device__ void for_each_item(const Function& function) const {
#pragma unroll
    for (unsigned i = 0; i < kItems; ++i) {
      if (i % kStep == 0 && i * kWarpSize >= count_) break;
      function(i);
    }
  }

  // `first` is the number of this thread's first.
  template <typename Count>
  __device__ void load_keys(const Candidates<Bits, Count>& candidates, Count first) {
    // Padding comes last in position as well as in order, so it never takes a real key's place.
#pragma unroll
    for (Code& key : codes_) key = candidates.codec.last_key();
    const Bits* keys = in_device_memory(candidates.keys);
    if (candidates.group_bits == 0) {
      keys += first;
      for_each_item([&](unsigned i) {
        if (is_real(i)) codes_[i] = keys[i * kWarpSize];
      });
    } else {
      const uint32_t* group = candidates.groups + (first >> candidates.group_bits);
      const unsigned size = 1U << candidates.group_bits;
      for_each_item([&](unsigned i) {
        if (is_real(i)) codes_[i] = keys[*group * size + (lane_id() & (size - 1))];
        group += kWarpSize >> candidates.group_bits;
      });
    }
  }

  // Returns a bit for each of this thread's items.
  __device__ unsigned items_up_to(Code last) const {
    unsigned items = 0;
    for_each_item([&](unsigned i) { items |= codes_[i] <= last ? 1U << i : 0; });
    return items & real_items_;
  }

  __device__ unsigned mark_up_to(Code last) const { return transpose_bits(items_up_to(last)); }

  // The warp's stretch begins here, and has count_ codes.
  unsigned first_;
  unsigned count_;
  // It has a bit for each item that is a key, and not padding.
  unsigned real_items_;
  Code codes_[kItems];
};

}  // namespace sortwire::cuda

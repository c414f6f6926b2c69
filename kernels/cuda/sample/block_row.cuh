// A row of logits as one block sees it, for draw_from().
//
// A *survey* reads the row once. It adds up the keys before a window of places, lists those in the window, and
// skips the chunks that lie after it. A cut in the window is then found among the listed keys. The window is a
// guess, from the chunks or from a sample of the row, and a wrong one costs only time.
#pragma once

#include "kernels/cuda/sample/chunks.cuh"
#include "kernels/cuda/sample/place_list.cuh"

namespace sortwire::cuda {

template <KeyType kType>
class BlockRow {
 public:
  __device__ BlockRow(const LogitRow<kType>& logits, const Chunk* chunks, uint32_t capacity)
      : logits_(logits),
        chunks_(chunks),
        chunk_count_(chunks_in(logits.length())),
        stretch_bits_(bits_in((greater(chunk_count_, 1) - 1) >> (bits_in(blockDim.x) - 1))),
        capacity_(capacity) {}

  __device__ float best() {
    for_each_own_chunk([&](Chunk chunk) { own_best_ = at_least(chunk.best, own_best_); });
    const uint32_t code = code_of_logit(own_best_);
    return logit_of_code(block_.widest(Range<uint32_t>{code, code}).low);
  }

  __device__ uint64_t weigh_with(const Weigher& weigher) {
    weigher_ = weigher;
    own_weight_ = 0;
    for_each_own_chunk([&](Chunk chunk) { own_weight_ += chunk.weight(weigher); });
    return total_ = block_.sum(own_weight_).total;
  }

  __device__ uint64_t find_cut(Need need, uint64_t limit) {
    float least = logit_of_place(limit);
#pragma unroll 1
    for (Source source = Source::kLastSurvey;; source = static_cast<Source>(static_cast<int>(source) + 1)) {
      Range<uint64_t> guess{0, place_of(least)};
      if (source == Source::kChunks) {
        least = at_least(bound_from_chunks(need), least);
        guess.high = place_of(least);
        const bool is_short = logits_.length() <= capacity_;
        if (!is_short && 2 * block_.total(own_best_ >= least ? 1 : 0) > chunk_count_ >> stretch_bits_) continue;
      }
      if (source == Source::kSample) guess = window_from_sample(need, least);
      if (source == Source::kChunks || source == Source::kSample) survey(guess);
      const uint64_t before = source == Source::kRow ? 0 : need.is_count ? before_.count : before_.weight;
      if (source != Source::kRow && (!has_window() || before >= need.amount)) continue;
      const uint64_t cut = search_for_cut(block_, weigher_, {need.amount - before, need.is_count}, 0, [&](const auto& function) {
        source == Source::kRow ? for_each_in_row(logit_of_place(limit), function) : for_each_listed(function);
      });
      if (cut != kNoPlace || source == Source::kRow || window_.high >= limit) return lesser(cut, limit);
    }
  }

  __device__ uint64_t weight_up_to(uint64_t cut) {
    survey_for(cut);
    uint64_t own = 0;
    for_each_listed([&](ListedKey key) { own += key.place() <= cut ? weigher_(key.logit) : 0; });
    return before_.weight + block_.sum(own).total;
  }

  __device__ Mass keep(uint64_t cut) {
    survey_for(cut_ = cut);
    uint32_t count = 0;
    for_each_listed([&](ListedKey key) {
      if (key.place() > cut) return;
      ++count;
      DrawMemory::stretch_weights()[key.index / Chunk::kLength >> stretch_bits_].add(weigher_(key.logit));
    });
    count = block_.total(count);
    own_weight_ = DrawMemory::stretch_weights()[threadIdx.x].value();
    const Sums<uint64_t> sums = block_.sum(own_weight_);
    own_before_ = sums.before;
    return {sums.total, before_.count + count};
  }

  // The block finds the stretch, and then the key within it.
  __device__ Pick pick(uint64_t passed) {
    const Pick stretch = block_.broadcast(passed - own_before_ < own_weight_, [&] { return Pick{threadIdx.x, passed - own_before_}; });
    passed = stretch.weight;
    const uint64_t length = uint64_t{Chunk::kLength} << stretch_bits_;
    const uint64_t end = lesser((stretch.index + 1) * length, logits_.length());
    for (uint64_t first = stretch.index * length; first < end; first += blockDim.x) {
      const auto index = static_cast<uint32_t>(first + threadIdx.x);
      const float logit = index < end ? logits_[index] : NAN;
      const uint64_t weight = logit >= -FLT_MAX && place_of(logit, index) <= cut_ ? weigher_(logit) : 0;
      const Sums<uint64_t> sums = block_.sum(weight);
      if (passed < sums.total) return block_.broadcast(passed - sums.before < weight, [&] { return Pick{index, weight}; });
      passed -= sums.total;
    }
    return {};
  }

 private:
  // A cut is sought with these, in turn. The last always finds it.
  enum class Source : uint8_t { kLastSurvey, kChunks, kSample, kRow };

  // Each thread has a *stretch* of consecutive chunks.
  template <typename Function>
  __device__ void for_each_own_chunk(const Function& function) const {
    const uint32_t end = lesser((threadIdx.x + 1) << stretch_bits_, chunk_count_);
#pragma unroll 1
    for (uint32_t i = threadIdx.x << stretch_bits_; i < end; ++i) function(chunks_[i]);
  }

  template <typename Function>
  __device__ void for_each_listed(const Function& function) const {
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < listed_count_; i += blockDim.x) function(DrawMemory::list()[i]);
  }

  template <typename Function>
  __device__ void for_each_in_row(float least, const Function& function) const {
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < logits_.length(); i += blockDim.x) {
      if (const float logit = logits_[i]; logit >= least) function(ListedKey{logit, i});
    }
  }

  __device__ bool has_window() const { return window_.low <= window_.high; }

  // A window of one code in one chunk cannot overflow the list.
  __device__ void survey_for(uint64_t cut) {
    if (cut < window_.low || cut > window_.high) survey({cut - cut % Chunk::kLength, cut | (Chunk::kLength - 1)});
  }

  // Returns a logit that the cut is very probably not below.
  __device__ float bound_from_chunks(Need need) {
    if (!need.is_count) return bound_on_weight(total_ - lesser(need.amount, total_));
    const uint64_t place = search_for_cut(block_, weigher_, need, need.amount / 2 + 1, [&](const auto& function) {
      if (own_best_ >= -FLT_MAX) function(ListedKey{own_best_, threadIdx.x});
    });
    return place == kNoPlace ? -FLT_MAX : logit_of_place(place);
  }

  // Each warp tries bounds that weigh a power of two less than the best key. A stretch's keys below a bound weigh no
  // more than if all were at it, nor than the stretch without its best key, if that one is above.
  __device__ float bound_on_weight(uint64_t left_out) {
    struct Stretch {
      float best;
      float all;
    };
    auto* stretches = reinterpret_cast<Stretch*>(DrawMemory::bins());
    stretches[threadIdx.x] = {weigher_.real_weight(own_best_), static_cast<float>(own_weight_)};
    __syncthreads();
    const auto length = static_cast<float>(uint64_t{Chunk::kLength} << stretch_bits_);
    const float heaviest = weigher_.real_weight(weigher_.logit_with(0));
    uint32_t fitting = 0;
    for (unsigned halvings = warp_id(); halvings < 32; halvings += blockDim.x / kWarpSize) {
      const float bound = heaviest / static_cast<float>(1U << halvings);
      float below = 0;
      for (uint32_t i = lane_id(); (i << stretch_bits_) < chunk_count_; i += kWarpSize)
        below += lesser(stretches[i].all - (stretches[i].best > bound ? stretches[i].best : 0), length * bound);
      fitting |= warp_sum(Weigher::whole(greater(below, 0))) < left_out - left_out / 64 ? 1U << halvings : 0;
    }
    fitting = block_.any_bits(fitting);
    return fitting == 0 ? -FLT_MAX : weigher_.logit_with(1 - static_cast<float>(__ffs(static_cast<int>(fitting))));
  }

  // The few heavy keys of a row escape a sample, so a weight is estimated from the light end.
  __device__ Range<uint64_t> window_from_sample(Need need, float least) {
    constexpr uint32_t kRun = 4;
    const uint32_t spacing = greater(logits_.length() / lesser(kRun * blockDim.x, capacity_), 1);
    const uint32_t count = lesser(logits_.length() / spacing, lesser(kRun * blockDim.x, capacity_));
    uint64_t weight = 0;
    window_ = {kNoPlace, 0};
    listed_count_ = count;
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
      const uint32_t index = i / kRun * kRun * spacing + i % kRun;
      const float logit = at_least(logits_[index], -FLT_MAX);
      DrawMemory::list()[i] = {logit, index};
      weight += weigher_(logit);
    }
    weight = block_.sum(weight).total;
    const uint64_t left_out = (total_ - lesser(need.amount, total_)) / spacing;
    uint64_t rank = need.is_count ? need.amount / spacing : 0;
    // The window is to fill about half of the list.
    const uint32_t margin = greater(lesser(capacity_, 12'288) / 4 / spacing, 1);
    uint64_t ends[3] = {};
#pragma unroll 1
    for (int turn = need.is_count || left_out >= weight ? 1 : 0; turn < 3; ++turn) {
      if (turn == 1 && rank <= margin) continue;
      const Need wanted = turn == 0 ? Need{weight - left_out, false} : Need{turn == 1 ? rank - margin : rank + margin, true};
      const uint64_t place = search_for_cut(block_, weigher_, wanted, turn == 0 ? left_out / 64 : margin / 4,
                                            [&](const auto& function) { for_each_listed(function); });
      (turn == 1 ? ends[1] : ends[2]) = place;
      if (turn != 0) continue;
      uint32_t before = 0;
      for_each_listed([&](ListedKey key) { before += key.place() <= place ? 1 : 0; });
      rank = block_.total(before);
    }
    const uint64_t last = lesser(ends[2] | (Chunk::kLength - 1), place_of(least));
    return {lesser(ends[1], last) & ~uint64_t{Chunk::kLength - 1}, last};
  }

  // The window's ends lie between chunks. It is forgotten if its keys overflow the list.
  __device__ void survey(Range<uint64_t> window) {
    // The bins are idle now.
    auto* live_chunks = reinterpret_cast<uint32_t*>(DrawMemory::bins());
    window.low = greater(window.low, place_of(INFINITY, 0));
    __syncthreads();
    DrawMemory::stretch_weights()[threadIdx.x] = {};
    if (threadIdx.x == 0) DrawMemory::counters()[0] = 0;
    Mass own;
    for (uint32_t first = 0; first < chunk_count_; first += blockDim.x) {
      const uint32_t chunk = first + threadIdx.x;
      const bool is_live = chunk < chunk_count_ && place_of(chunks_[chunk].best, chunk * Chunk::kLength) <= window.high;
      const Sums<uint32_t> live = block_.sum(is_live ? 1U : 0U);
      if (is_live) live_chunks[live.before] = chunk;
      __syncthreads();
      for (uint32_t i = warp_id(); i < live.total; i += blockDim.x / kWarpSize) survey_chunk(live_chunks[i], window, own);
    }
    before_ = {};
    if (window.low > place_of(INFINITY, 0)) before_.weight = block_.sum(lane_id() == 0 ? own.weight : 0).total;
    before_.count = block_.total(own.count);
    listed_count_ = DrawMemory::counters()[0];
    window_ = listed_count_ <= capacity_ ? window : Range<uint64_t>{kNoPlace, 0};
  }

  // It adds this lane's count to `before`, and the whole warp's weight.
  __device__ void survey_chunk(uint32_t chunk, Range<uint64_t> window, Mass& before) const {
    float logits[kLogitsPerLane];
    logits_.load(chunk, logits);
    // Within a chunk, the logit alone tells where a key lies.
    const uint32_t first = chunk * Chunk::kLength;
    const float most = logit_of_code(static_cast<uint32_t>((window.low - 1 - first) >> 32) + 1);
    const float least = logit_of_code(static_cast<uint32_t>((window.high - first) >> 32));
    if (most < INFINITY) {
      uint64_t weight = 0;
#pragma unroll
      for (const float logit : logits) {
        const uint64_t own = weigher_(logit);
        if (logit > most) weight += own, ++before.count;
      }
      before.weight += weight = warp_sum(weight);
      if (lane_id() == 0) DrawMemory::stretch_weights()[chunk >> stretch_bits_].add(weight);
    }
    uint32_t count = 0;
#pragma unroll
    for (const float logit : logits) count += logit >= least && logit <= most ? 1 : 0;
    if (count == 0) return;
    const uint32_t slot = atomicAdd(DrawMemory::counters(), count);
    if (slot + count > capacity_) return;
    ListedKey* room = DrawMemory::list() + slot;
#pragma unroll
    for (unsigned i = 0; i < kLogitsPerLane; ++i) {
      if (logits[i] >= least && logits[i] <= most) *room++ = {logits[i], first + i * kWarpSize + lane_id()};
    }
  }

  Block block_;
  const LogitRow<kType> logits_;
  const Chunk* chunks_;
  const uint32_t chunk_count_;
  // A stretch has 2 to this power of chunks.
  const unsigned stretch_bits_;
  const uint32_t capacity_;
  Weigher weigher_;
  uint64_t total_ = 0;
  // These describe this thread's stretch. After keep(), the weights are those of the kept keys.
  float own_best_ = -INFINITY;
  uint64_t own_weight_ = 0;
  uint64_t own_before_ = 0;
  // The last survey found these.
  Range<uint64_t> window_ = {kNoPlace, 0};
  Mass before_;
  uint32_t listed_count_ = 0;
  uint64_t cut_ = 0;
};

}  // namespace sortwire::cuda

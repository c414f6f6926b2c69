// If the chunks' best logits are enough to meet a need, the place where they do is a bound on the cut. Any
// other cut is estimated from a sample of the row.

#include "kernels/cuda/sample/cut_search.cuh"

namespace sortwire::cuda {
namespace {

// It returns kNoPlace if they are not enough.
__device__ uint64_t bound_from_chunks(Block& block, const Chunk* chunks, uint32_t chunk_count,
                                      const RowScale& scale, Need need) {
  // The search is quicker among fewer keys. A count does with one from each few chunks, and a weight without
  // light ones.
  uint32_t span = 1;
  uint64_t last = scale.last_counted;
  if (need.is_count) {
    if (2 * need.amount > chunk_count) return kNoPlace;
    span = divide_up(chunk_count,
                     greater(2 * static_cast<uint32_t>(need.amount), SearchMemory::most_compared()));
  } else {
    uint64_t own = 0;
    for (uint32_t i = threadIdx.x; i < chunk_count; i += blockDim.x) own += scale.weigher(chunks[i].best);
    const uint64_t weight = block.sum(own).total;
    if (weight < need.amount) return kNoPlace;
    const float light = static_cast<float>(weight - need.amount) / static_cast<float>(chunk_count);
    last = place_of(
        at_least(scale.weigher.logit_with(log2f(light / scale.weigher.real_weight(scale.best))), -FLT_MAX));
  }
  return search_for_cut(block, scale.weigher, need, {0, last}, false, [&](const auto& function) {
    for (uint32_t first = threadIdx.x * span; first < chunk_count; first += blockDim.x * span) {
      ListedKey best{-INFINITY, 0};
      for (uint32_t i = first; i < lesser(first + span, chunk_count); ++i) {
        if (chunks[i].best > best.logit) best = {chunks[i].best, (i + 1) * Chunk::kLength - 1};
      }
      function(best);
    }
  });
}

// A histogram of evenly spaced logits, whose bins are of equal width from the row's best down.
class SampleHistogram {
 public:
  template <typename Row>
  __device__ SampleHistogram(Block& block, const Row& row, float best, float widest)
      : block_(block), best_(best) {
    constexpr unsigned kLogitsEach = 16;
    constexpr unsigned kRun = 4;
    size_ = lesser(row.length(), kLogitsEach * blockDim.x);
    spacing_ = static_cast<float>(row.length()) / static_cast<float>(size_);
    const uint64_t fine_spacing = (uint64_t{row.length()} << 8) / size_;
    float logits[kLogitsEach];
    float depth = 0;
#pragma unroll
    for (unsigned turn = 0; turn < kLogitsEach; ++turn) {
      const uint32_t i = turn * blockDim.x + threadIdx.x;
      logits[turn] =
          i < size_ ? row[static_cast<uint32_t>((i - i % kRun) * fine_spacing >> 8) + i % kRun] : NAN;
    }
    for (const float logit : logits) depth = best - logit <= widest ? greater(depth, best - logit) : depth;
    Block::clear_own_bins<kBinsEach>();
    depth = std::bit_cast<float>(block.widest(Range<uint32_t>{0, std::bit_cast<uint32_t>(depth)}).high);
    width_ = greater(depth / static_cast<float>(kBinsEach * blockDim.x - 1), FLT_MIN);
    const float density = 1 / width_;
    for (const float logit : logits) {
      if (best - logit <= depth)
        atomicAdd(Block::bins() + static_cast<uint32_t>((best - logit) * density), 1U);
    }
    __syncthreads();
    Block::read_own_bins(counts_);
    before_ = block.sum(counts_[0] + counts_[1] + counts_[2] + counts_[3]).before;
  }

  // These return the ranks in the sample between which the cut very probably lies.
  __device__ Range<float> ranks_for_count(uint32_t k) const {
    const float rank = static_cast<float>(k) / spacing_;
    return around(rank, rank);
  }

  // The few heavy keys of a row escape a sample, so this looks at the light keys that are to be left out.
  __device__ Range<float> ranks_for_weight(const Weigher& weigher, float left_out) {
    float weights[kBinsEach];
    uint64_t own = 0;
    for (unsigned i = 0; i < kBinsEach; ++i) {
      weights[i] = weigher.real_weight(logit_at_edge(static_cast<float>(threadIdx.x * kBinsEach + i) + 0.5F));
      own += Weigher::whole(weights[i]) * counts_[i];
    }
    const Sums<uint64_t> sums = block_.sum(own);
    const uint64_t tail = lesser(Weigher::whole(left_out / spacing_), sums.total);
    const uint64_t head = sums.total - tail;
    if (tail == 0) return {static_cast<float>(size_) / 2, INFINITY};
    struct Cut {
      float rank;
      float weight;
    };
    const Cut cut = block_.broadcast(head - sums.before < own, [&] {
      uint32_t rank = before_;
      uint64_t left = head - sums.before;
      float weight = 0;
      for (unsigned i = 0; i < kBinsEach && weight == 0; ++i) {
        const uint64_t each = Weigher::whole(weights[i]);
        if (left < each * counts_[i]) weight = weights[i];
        if (weight == 0) left -= each * counts_[i], rank += counts_[i];
      }
      return Cut{static_cast<float>(rank) + static_cast<float>(left) / weight, weight};
    });
    // Measured in keys at the cut, the tail's weight has this variance.
    float squares = 0;
    for (unsigned i = 0; i < kBinsEach; ++i) {
      const float share = weights[i] / cut.weight;
      squares += share <= 1 ? share * share * static_cast<float>(counts_[i]) : 0;
    }
    const float keys = static_cast<float>(tail) / cut.weight;
    return around(cut.rank, static_cast<float>(block_.total(static_cast<uint32_t>(squares * 16))) / 16 -
                                keys * keys / static_cast<float>(size_));
  }

  // The window covers the bins that have those ranks.
  __device__ Range<uint64_t> window_of(Range<float> ranks) {
    Range<uint32_t> own{UINT32_MAX, 0};
    for (uint32_t i = 0, rank = before_; i < kBinsEach; rank += counts_[i++]) {
      const uint32_t bin = threadIdx.x * kBinsEach + i;
      if (static_cast<float>(rank + counts_[i]) >= ranks.low) own.low = lesser(own.low, bin);
      if (static_cast<float>(rank) <= ranks.high) own.high = bin + 1;
    }
    const Range<uint32_t> bins = block_.widest(own);
    const auto place_at = [&](uint32_t bin) {
      return place_of(at_least(logit_at_edge(static_cast<float>(bin)), -FLT_MAX), 0);
    };
    return {place_at(lesser(bins.low, bins.high)),
            bins.high == kBinsEach * blockDim.x ? kNoPlace : place_at(bins.high) | UINT32_MAX};
  }

 private:
  static constexpr unsigned kBinsEach = 4;

  __device__ static Range<float> around(float rank, float variance) {
    const float margin = 4.5F * sqrtf(at_least(variance, 0)) + 12;
    return {rank - margin, rank + margin};
  }

  __device__ float logit_at_edge(float bin) const { return best_ - bin * width_; }

  Block& block_;
  float best_;
  uint32_t size_;
  float spacing_;
  float width_;
  // These are of this thread's bins.
  uint32_t counts_[kBinsEach];
  uint32_t before_;
};

template <KeyType kType>
__device__ Range<uint64_t> guess(Block& block, const SampleWork& work, const RowScale& scale,
                                 const RowSettings& settings) {
  const uint32_t length = work.job.row_length;
  const uint64_t first = place_of(scale.best, 0);
  const bool has_top_k = settings.top_k < length;
  if (!has_top_k && settings.top_p >= 1) return {kNoPlace, kNoPlace};
  if (length <= work.list_capacity || scale.is_infinite()) return {first, kNoPlace};
  const Need need = has_top_k ? Need{settings.top_k, true} : need_for_share(settings.top_p, scale.total);
  const Chunk* chunks = work.chunks + uint64_t{blockIdx.x} * work.chunk_count;
  const uint64_t bound = bound_from_chunks(block, chunks, work.chunk_count, scale, need);
  // If a small top_k has no bound, few chunks have any keys at all.
  if (bound != kNoPlace || (has_top_k && 2 * settings.top_k <= work.chunk_count)) return {first, bound};
  // Logits that are further below the best have next to no weight, and are probably masks.
  const float widest =
      lesser(has_top_k ? 100 * greater(settings.temperature, 1) : 25 * settings.temperature, FLT_MAX);
  SampleHistogram histogram(block, LogitRow<kType>(work.job, blockIdx.x), scale.best, widest);
  Range<uint64_t> window = histogram.window_of(
      has_top_k ? histogram.ranks_for_count(settings.top_k)
                : histogram.ranks_for_weight(scale.weigher,
                                             (1 - settings.top_p) * static_cast<float>(scale.total)));
  if (!has_top_k) window.high = lesser(window.high, place_of(at_least(scale.best - widest, -FLT_MAX)));
  // The other settings cut among the top k, so those are all listed if they fit.
  if (has_top_k && (settings.top_p < 1 || settings.min_p > 0) && 2 * settings.top_k < work.list_capacity)
    window.low = first;
  return window;
}

template <KeyType kType>
__global__ void __launch_bounds__(kMostRowThreads) guess_window_kernel(SampleWork work) {
  await_previous_kernel();
  Block block;
  const Chunk* chunks = work.chunks + uint64_t{blockIdx.x} * work.chunk_count;
  const RowSettings settings = work.job.settings_of(blockIdx.x);
  float best = -INFINITY;
  for (uint32_t i = threadIdx.x; i < work.chunk_count; i += blockDim.x) best = at_least(chunks[i].best, best);
  best = logit_of_code(block.widest(Range<uint32_t>{code_of_logit(best), 0}).low);
  RowPlan plan{scale_of(best, work.job.row_length, settings, [&](const Weigher& weigher) {
    uint64_t own = 0;
    for (uint32_t i = threadIdx.x; i < work.chunk_count; i += blockDim.x) own += chunks[i].weight(weigher);
    return block.sum(own).total;
  })};
  if (!plan.scale.is_empty()) {
    const Range<uint64_t> window = guess<kType>(block, work, plan.scale, settings);
    const uint64_t limit =
        settings.top_k < work.job.row_length ? plan.scale.last_counted : plan.scale.last_likely;
    plan.window = {lesser(lesser(window.low, window.high), limit) & ~uint64_t{Chunk::kLength - 1},
                   lesser(window.high, limit) | (Chunk::kLength - 1)};
  }
  if (threadIdx.x == 0) work.plans[blockIdx.x] = plan;
}

}  // namespace

void guess_window(const Launcher& launcher, const SampleWork& work) {
  const Grid grid = block_for_each_row(work.job, launcher.device);
  with_logit_type(work.job.type, [&]<typename Type>(Type) {
    launcher.launch<guess_window_kernel<Type::value>>(grid, work);
  });
}

}  // namespace sortwire::cuda

#include "kernels/cuda/sample/cut_search.cuh"
#include "kernels/cuda/sample/survey.cuh"

namespace sortwire::cuda {
namespace {

// A row as one block sees it after a survey, for draw_from(). Each thread has a *stretch* of consecutive
// chunks.
template <KeyType kType>
class BlockRow {
 public:
  __device__ BlockRow(const SampleWork& work, const RowPlan& plan)
      : work_(work),
        logits_(work.job, blockIdx.x),
        weigher_(plan.scale.weigher),
        stretch_bits_(bits_in((greater(work.chunk_count, 1) - 1) >> (bits_in(blockDim.x) - 1))) {
    adopt_survey(plan.window, plan.before_count, plan.listed_count);
  }

  __device__ uint64_t find_cut(Need need, uint64_t limit) {
    const uint64_t before = need.is_count ? before_.count : before_.weight;
    if (window_.low <= window_.high && before < need.amount) {
      const uint64_t cut = search_for_cut(block_, weigher_, {need.amount - before, need.is_count}, window_,
                                          listed_count_ > SearchMemory::most_compared(),
                                          [&](const auto& function) { for_each_listed(function); });
      if (cut != kNoPlace || window_.high >= limit) return lesser(cut, limit);
    }
    return lesser(limit, search_for_cut(block_, weigher_, need, {0, limit}, false, [&](const auto& function) {
#pragma unroll 8
                    for (uint32_t i = threadIdx.x; i < logits_.length(); i += blockDim.x)
                      function(ListedKey{at_least(logits_[i], -INFINITY), i});
                  }));
  }

  __device__ uint64_t weight_up_to(uint64_t cut) {
    survey_for(cut);
    uint64_t own = 0;
    for_each_listed([&](ListedKey key) { own += key.place() <= cut ? weigher_(key.logit) : 0; });
    return before_.weight + block_.sum(own).total;
  }

  __device__ Mass keep(uint64_t cut) {
    survey_for(cut_ = cut);
    SharedSum* weights = SearchMemory::get().bins;
    weights[threadIdx.x] = {};
    __syncthreads();
    uint32_t count = 0;
    for_each_listed([&](ListedKey key) {
      if (key.place() > cut) return;
      ++count;
      weights[key.index / Chunk::kLength >> stretch_bits_].add(weigher_(key.logit));
    });
    count = block_.total(count);
    own_weight_ += weights[threadIdx.x].value();
    const Sums<uint64_t> sums = block_.sum(own_weight_);
    own_before_ = sums.before;
    return {sums.total, before_.count + count};
  }

  // The block finds the stretch, and then each thread takes an equal part of that.
  __device__ Pick pick(uint64_t passed) {
    const Pick stretch = block_.broadcast(passed - own_before_ < own_weight_,
                                          [&] { return Pick{threadIdx.x, passed - own_before_}; });
    const uint32_t length = Chunk::kLength << stretch_bits_;
    const uint32_t each = greater(length / blockDim.x, 1);
    const uint32_t count = threadIdx.x < length ? each : 0;
    const uint32_t first = stretch.index * length + threadIdx.x * each;
    const auto weight_at = [&](uint32_t i) {
      const float logit = i < logits_.length() ? at_least(logits_[i], -INFINITY) : -INFINITY;
      return place_of(logit, i) <= cut_ ? weigher_(logit) : 0;
    };
    uint64_t weight = 0;
#pragma unroll 4
    for (uint32_t i = 0; i < count; ++i) weight += weight_at(first + i);
    passed = stretch.weight - block_.sum(weight).before;
    return block_.broadcast(passed < weight, [&] {
      Pick picked{first, weight_at(first)};
      for (; picked.weight <= passed && picked.index + 1 < first + count;
           picked.weight = weight_at(++picked.index))
        passed -= picked.weight;
      return picked;
    });
  }

 private:
  template <typename Function>
  __device__ void for_each_listed(const Function& function) const {
    constexpr unsigned kAtOnce = 4;
    const ListedKey* list = work_.lists + uint64_t{blockIdx.x} * work_.list_capacity;
    for (uint32_t first = threadIdx.x; first < listed_count_; first += kAtOnce * blockDim.x) {
      ListedKey keys[kAtOnce];
#pragma unroll
      for (unsigned i = 0; i < kAtOnce; ++i)
        keys[i] = list[lesser(first + i * blockDim.x, listed_count_ - 1)];
#pragma unroll
      for (unsigned i = 0; i < kAtOnce; ++i) {
        if (first + i * blockDim.x < listed_count_) function(keys[i]);
      }
    }
  }

  // A survey whose keys overflow the list is of no use.
  __device__ void adopt_survey(Range<uint64_t> window, uint32_t before_count, uint32_t listed_count) {
    const uint64_t* weights = work_.weights_before + uint64_t{blockIdx.x} * work_.chunk_count;
    own_weight_ = 0;
    for (uint32_t i = threadIdx.x << stretch_bits_;
         i < lesser((threadIdx.x + 1) << stretch_bits_, work_.chunk_count); ++i)
      own_weight_ += weights[i];
    before_ = {before_count == 0 ? 0 : block_.sum(own_weight_).total, before_count};
    listed_count_ = listed_count;
    window_ = listed_count <= work_.list_capacity ? window : Range<uint64_t>{kNoPlace, 0};
  }

  // The block surveys its row again if need be. A window of one code in one chunk cannot overflow the list.
  __device__ void survey_for(uint64_t cut) {
    if (window_.low <= cut && cut <= window_.high) return;
    RowPlan& plan = work_.plans[blockIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) plan.before_count = plan.listed_count = 0;
    __syncthreads();
    const Range<uint64_t> window{cut - cut % Chunk::kLength, cut | (Chunk::kLength - 1)};
    for (uint32_t first = warp_id() * kWarpSize; first < work_.chunk_count; first += blockDim.x)
      Surveyor<kType>(work_, blockIdx.x, weigher_, window).survey(first, kWarpSize);
    __syncthreads();
    adopt_survey(window, load_now(&plan.before_count), load_now(&plan.listed_count));
  }

  Block block_;
  const SampleWork& work_;
  const LogitRow<kType> logits_;
  const Weigher weigher_;
  // A stretch has 2 to this power of chunks.
  const unsigned stretch_bits_;
  // The last survey found these.
  Range<uint64_t> window_;
  Mass before_;
  uint32_t listed_count_;
  // The weight of the stretch's keys before the window, or after keep(), of all that are kept.
  uint64_t own_weight_;
  uint64_t own_before_ = 0;
  uint64_t cut_ = 0;
};

template <KeyType kType>
__global__ void __launch_bounds__(kMostRowThreads) draw_kernel(const __grid_constant__ SampleWork work) {
  await_previous_kernel();
  const RowPlan plan = work.plans[blockIdx.x];
  const RowSettings settings = work.job.settings_of(blockIdx.x);
  BlockRow<kType> row(work, plan);
  const Draw drawn = draw_from(row, plan.scale, work.job.row_length, settings);
  if (threadIdx.x == 0) work.job.store(blockIdx.x, drawn);
}

}  // namespace

void draw(const Launcher& launcher, const SampleWork& work) {
  const Grid grid = block_for_each_row(work.job, launcher.device);
  with_logit_type(work.job.type,
                  [&]<typename Type>(Type) { launcher.launch<draw_kernel<Type::value>>(grid, work); });
}

}  // namespace sortwire::cuda

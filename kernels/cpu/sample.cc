// A histogram of the weights' exponents shows which bin a cut is in, and that bin is sorted. Chunks whose
// best logit is past the cut are never read again.

#include "kernels/cpu/sample.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "kernels/core/sampling/draw.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/sort.h"

namespace sortwire::cpu {
namespace {

// A chunk's logits, or their weights. Loops of a fixed length over these are vectorised.
using Floats = std::array<float, Chunk::kLength>;

float best_of(const Floats& logits) {
  std::array<float, 16> lanes;
  lanes.fill(-INFINITY);
  for (size_t first = 0; first < logits.size(); first += lanes.size()) {
#pragma GCC unroll 1
    for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = at_least(logits[first + i], lanes[i]);
  }
  return std::ranges::max(lanes);
}

template <KeyType kType>
class HostRow {
 public:
  HostRow(const std::byte* logits, uint32_t length, const RowSettings& settings)
      : logits_(logits), length_(length) {
    float row_best = -INFINITY;
    for (uint64_t first = 0; first < length; first += Chunk::kLength) {
      const Floats own = read(first);
      const float best = best_of(own);
      const Weigher weigher(best, settings.temperature, Chunk::kWeightBits);
      int64_t weight = 0;
      for (const float logit : own) weight += static_cast<int32_t>(weigher.real_weight(logit));
      chunks_.push_back(Chunk::of(best, weight));
      row_best = std::max(row_best, best);
    }
    scale_ = scale_of(row_best, length, settings, [&](const Weigher& weigher) {
      uint64_t total = 0;
      for (const Chunk& chunk : chunks_) total += chunk.weight(weigher);
      return total;
    });
  }

  const RowScale& scale() const { return scale_; }

  uint64_t find_cut(Need need, uint64_t limit) const {
    if (need.is_count) limit = std::min(limit, bound_on_count(need.amount));
    const auto measure = [&](float weight) { return need.is_count ? 1 : Weigher::whole(weight); };
    // Each halving of the weight has 16 bins.
    const auto bin_of = [&](float logit) {
      return static_cast<int>(scale_.weigher.exponent_of(logit) * -16);
    };
    std::array<uint64_t, 2048> bins{};
    for (size_t i = 0; i < chunks_.size(); ++i)
      visit(i, limit,
            [&](uint32_t /*index*/, float logit, float weight) { bins[bin_of(logit)] += measure(weight); });
    int bin = 0;
    for (; bin < std::ssize(bins) && bins[bin] < need.amount; ++bin) need.amount -= bins[bin];
    std::vector<uint64_t> places;
    for (size_t i = 0; i < chunks_.size(); ++i) {
      if (bin_of(chunks_[i].best) > bin) continue;
      visit(i, limit, [&](uint32_t index, float logit, float /*weight*/) {
        if (bin_of(logit) == bin) places.push_back(place_of(logit, index));
      });
    }
    vector_sort(std::span(places));
    for (const uint64_t place : places) {
      const uint64_t own = measure(scale_.weigher.real_weight(logit_of_place(place)));
      if (own >= need.amount) return place;
      need.amount -= own;
    }
    return limit;
  }

  uint64_t weight_up_to(uint64_t cut) { return keep(cut).weight; }

  Mass keep(uint64_t cut) {
    cut_ = cut;
    kept_weights_.assign(chunks_.size(), 0);
    Mass all;
    for (size_t i = 0; i < chunks_.size(); ++i) {
      const uint64_t before = all.weight;
      visit(i, cut, [&](uint32_t /*index*/, float /*logit*/, float weight) {
        all = {all.weight + Weigher::whole(weight), all.count + 1};
      });
      kept_weights_[i] = all.weight - before;
    }
    return all;
  }

  Pick pick(uint64_t passed) const {
    size_t chunk = 0;
    for (; kept_weights_.at(chunk) <= passed; ++chunk) passed -= kept_weights_[chunk];
    Pick picked{};
    uint64_t before = 0;
    visit(chunk, cut_, [&](uint32_t index, float /*logit*/, float weight) {
      if (before <= passed) picked = {index, Weigher::whole(weight)};
      before += Weigher::whole(weight);
    });
    return picked;
  }

 private:
  Floats read(uint64_t first) const {
    Floats logits;
    const size_t count = std::min<uint64_t>(logits.size(), length_ - first);
    for (size_t i = 0; i < count; ++i) logits[i] = logit_at<kType>(logits_, first + i);
    std::fill(logits.begin() + count, logits.end(), -INFINITY);
    return logits;
  }

  // So many chunks have a key at this place or before it.
  uint64_t bound_on_count(uint64_t count) const {
    if (count > chunks_.size()) return UINT64_MAX;
    std::vector<Chunk> chunks = chunks_;
    std::ranges::nth_element(chunks, chunks.begin() + static_cast<ptrdiff_t>(count - 1), std::greater(),
                             &Chunk::best);
    return place_of(chunks[count - 1].best);
  }

  // Calls function(index, logit, real weight) for the chunk's keys up to the cut, in their order.
  void visit(size_t chunk, uint64_t cut, const auto& function) const {
    const float least = logit_of_place(cut);
    if (chunks_[chunk].best < least) return;
    const auto first = static_cast<uint32_t>(chunk * Chunk::kLength);
    const Floats logits = read(first);
    Floats weights;
    std::array<uint32_t, Chunk::kLength> is_kept;
    const Weigher weigher = scale_.weigher;
    for (uint32_t i = 0; i < Chunk::kLength; ++i) {
      weights[i] = weigher.real_weight(logits[i]);
      is_kept[i] = (logits[i] > least ? 1 : 0) |
                   (logits[i] == least ? 1 : 0) * (first + i <= static_cast<uint32_t>(cut) ? 1 : 0);
    }
    std::array<uint8_t, Chunk::kLength> listed;
    uint32_t count = 0;
    for (uint32_t i = 0; i < Chunk::kLength; count += is_kept[i++]) listed[count] = static_cast<uint8_t>(i);
    for (const uint8_t i : std::span(listed).first(count)) function(first + i, logits[i], weights[i]);
  }

  const std::byte* logits_;
  uint32_t length_;
  std::vector<Chunk> chunks_;
  RowScale scale_ = {};
  uint64_t cut_ = 0;
  std::vector<uint64_t> kept_weights_;
};

void sample_row(const SampleJob& job, uint64_t i) {
  const RowSettings settings = job.settings_of(i);
  with_logit_type(job.type, [&](auto type) {
    HostRow<type()> row(job.logits + i * job.row_stride * width_of(type()), job.row_length, settings);
    job.store(i, draw_from(row, row.scale(), job.row_length, settings));
  });
}

#ifdef __x86_64__
// The same code, where a fused multiplication is an instruction and not a call.
[[gnu::target("avx2,fma"), gnu::flatten]] void sample_row_with_fma(const SampleJob& job, uint64_t i) {
  sample_row(job, i);
}
#endif

}  // namespace

void sample(const SampleJob& job) {
  auto* function = sample_row;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) function = sample_row_with_fma;
#endif
  parallel_stretches(job.row_count, kParallelLength / 8 / (job.row_length + 1) + 1,
                     [&](uint64_t begin, uint64_t end) {
                       for (uint64_t i = begin; i < end; ++i) function(job, i);
                     });
}

}  // namespace sortwire::cpu

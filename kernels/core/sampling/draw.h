// The rules of a draw, which every backend shares. The kept keys are those up to one place, the *cut*.
#pragma once

#include "kernels/core/sampling/sample_job.h"
#include "kernels/core/sampling/weights.h"

namespace sortwire {

// What the keys up to a cut must add up to: a count, or else a weight. It is at least 1.
struct Need {
  uint64_t amount;
  bool is_count;
};

struct Mass {
  uint64_t weight = 0;
  uint32_t count = 0;
};

struct Pick {
  uint32_t index;
  uint64_t weight;
};

// It is what a row's chunks and its settings tell.
struct RowScale {
  float best;
  Weigher weigher = {};
  // It is the chunks' weight, for a finite row with a top_p and no top_k.
  uint64_t total = 0;
  // No key past the first of these places counts, and min_p keeps none past the second.
  uint64_t last_counted = 0;
  uint64_t last_likely = 0;

  constexpr bool is_empty() const { return best < -FLT_MAX; }
  constexpr bool is_infinite() const { return best > FLT_MAX; }
};

// weigh_chunks(weigher) returns the sum of the chunks' weights.
template <typename WeighChunks>
SORTWIRE_DEVICE RowScale scale_of(float best, uint32_t length, const RowSettings& settings,
                                  const WeighChunks& weigh_chunks) {
  RowScale scale{best};
  if (scale.is_empty()) return scale;
  const auto bits_to_spare = [](uint64_t multiple) {
    return 61 - (std::bit_cast<uint32_t>(static_cast<float>(multiple)) >> 23) + 127;
  };
  // The weights take as many bits as their sum leaves. For a long row, the worst case would leave too few.
  const unsigned bits = bits_to_spare(length);
  const bool is_long = length > 1U << 21;
  scale.weigher = Weigher(best, settings.temperature, bits);
  if (is_long || (settings.top_k == length && settings.top_p < 1)) scale.total = weigh_chunks(scale.weigher);
  if (is_long && !scale.is_infinite())
    scale.total = weigh_chunks(
        scale.weigher = Weigher(best, settings.temperature, bits_to_spare((scale.total >> bits) + 2)));
  scale.last_likely = scale.last_counted = place_of(scale.is_infinite() ? best : -FLT_MAX);
  if (settings.min_p > 0 && !scale.is_infinite())
    scale.last_likely = place_of(least_logit_with(settings.min_p, best, settings.temperature));
  return scale;
}

SORTWIRE_DEVICE inline Need need_for_share(float share, uint64_t total) {
  const auto weight = static_cast<uint64_t>(ceil(share * static_cast<double>(total)));
  return {weight == 0 ? 1 : weight, false};
}

// A backend's Row has these:
//   find_cut(need, limit)    the first place where the need is met, or the limit if that comes first
//   weight_up_to(cut)
//   keep(cut)                returns the Mass up to the cut, and comes last but for pick()
//   pick(weight)             the first kept key of the row at which the kept weights exceed that
template <typename Row>
SORTWIRE_DEVICE Draw draw_from(Row& row, const RowScale& scale, uint32_t length,
                               const RowSettings& settings) {
  if (scale.is_empty()) return {};
  const bool has_top_k = settings.top_k < length;
  uint64_t cut = scale.last_counted;
  uint64_t total = scale.total;
  // One loop takes top_k and then top_p, so that a kernel has the code of the search once.
#ifdef __CUDACC__
#pragma unroll 1
#endif
  for (int turn = has_top_k ? 0 : 1; turn < 2; ++turn) {
    if (turn == 1) {
      if (settings.top_p < 1 && (has_top_k || scale.is_infinite())) total = row.weight_up_to(cut);
      cut = scale.last_likely < cut ? scale.last_likely : cut;
      if (settings.top_p >= 1) break;
    }
    cut = row.find_cut(turn == 0 ? Need{settings.top_k, true} : need_for_share(settings.top_p, total), cut);
  }
  const Mass kept = row.keep(cut);
  const auto passed = static_cast<uint64_t>(settings.uniform * static_cast<double>(kept.weight));
  const Pick picked = row.pick(passed < kept.weight ? passed : kept.weight - 1);
  return {picked.index, static_cast<float>(picked.weight) / static_cast<float>(kept.weight), kept.count};
}

}  // namespace sortwire

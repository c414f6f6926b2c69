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

// A backend's Row has these:
//   best()                   its greatest logit, or -inf
//   weigh_with(weigher)      sets the weights for what follows, and returns the sum of its chunks'
//   find_cut(need, limit)    the first place where the need is met, or the limit if that comes first
//   weight_up_to(cut)
//   keep(cut)                returns the Mass up to the cut, and comes last but for pick()
//   pick(weight)             the first kept key of the row at which the kept weights exceed that
template <typename Row>
SORTWIRE_DEVICE Draw draw_from(Row& row, uint32_t length, const RowSettings& settings) {
  const float best = row.best();
  if (best < -FLT_MAX) return {};
  const bool is_infinite = best > FLT_MAX;
  const auto bits_to_spare = [](uint64_t multiple) {
    return 61 - (std::bit_cast<uint32_t>(static_cast<float>(multiple)) >> 23) + 127;
  };
  // The weights take as many bits as their sum leaves. For a long row, the worst case would leave too few.
  const unsigned bits = bits_to_spare(length);
  uint64_t total = row.weigh_with(Weigher(best, settings.temperature, bits));
  if (length > 1U << 21 && !is_infinite)
    total = row.weigh_with(Weigher(best, settings.temperature, bits_to_spare((total >> bits) + 2)));

  uint64_t cut = place_of(is_infinite ? best : -FLT_MAX);
  // One loop takes top_k and then top_p, so that a kernel has the code of the search once.
#ifdef __CUDACC__
#pragma unroll 1
#endif
  for (int turn = settings.top_k < length ? 0 : 1; turn < (settings.top_p < 1 ? 2 : 1); ++turn) {
    if (turn == 1 && (settings.top_k < length || is_infinite)) total = row.weight_up_to(cut);
    const auto share = static_cast<uint64_t>(ceil(settings.top_p * static_cast<double>(total)));
    cut = row.find_cut({turn == 0 ? settings.top_k : share == 0 ? 1 : share, turn == 0}, cut);
  }
  if (settings.min_p > 0 && !is_infinite) {
    const uint64_t least = place_of(least_logit_with(settings.min_p, best, settings.temperature));
    cut = least < cut ? least : cut;
  }

  const Mass kept = row.keep(cut);
  const auto passed = static_cast<uint64_t>(settings.uniform * static_cast<double>(kept.weight));
  const Pick picked = row.pick(passed < kept.weight ? passed : kept.weight - 1);
  return {picked.index, static_cast<float>(picked.weight) / static_cast<float>(kept.weight), kept.count};
}

}  // namespace sortwire

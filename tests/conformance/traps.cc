#include "tests/conformance/traps.h"

#include <algorithm>
#include <cmath>

#include "kernels/cuda/sort/placement/bucket_sizes.h"

namespace sortwire::test {
namespace {

// At any stride.
std::vector<bool> sampled_positions(uint64_t length) {
  std::vector<bool> is_sampled(length);
  for (uint32_t stride = 4; stride <= 16; ++stride) {
    for (uint32_t i = 0; cuda::sampled_position(i, stride) < length; ++i)
      is_sampled[cuda::sampled_position(i, stride)] = true;
  }
  return is_sampled;
}

template <typename T>
struct Spot {
  uint64_t position;
  uint64_t length;
  bool is_sampled;
  T key_before;
};

// In place of a normal key.
template <typename T>
T key_at(const Spot<T>& spot, Trap trap, T key, Random& random) {
  const auto [position, length, is_sampled, key_before] = spot;
  switch (trap) {
    case Trap::kNone: return key;
    case Trap::kLumpThatFitsABlock:
      return position >= length - std::min<uint64_t>(length / 3, 1000) ? T(0.5) : key;
    case Trap::kZerosAndNans:
      return random() % length > 9 ? key : std::copysign(position % 2 == 0 ? T(0) : T(NAN), key);
    case Trap::kBulgeThatNoSampleSees: return is_sampled ? key : key / 3;
    case Trap::kLumpThatNoSampleSees: return is_sampled ? key : T(0.5) + key / 10'000;
    case Trap::kRangeThatNoSampleSees: return is_sampled || random() % length > 600 ? key : key * T(1e30);
    case Trap::kTiesInRuns: return position % 30 == 0 ? key : key_before;
    case Trap::kPairsOneStepApart: return position % 2 == 0 ? key : std::nextafter(key_before, T(-9));
    case Trap::kClustersWithinClusters:
      return position == 0 ? T(-1)
                           : 1 + std::ldexp(static_cast<T>(random() % 7),
                                            -static_cast<int>(random() % std::numeric_limits<T>::digits));
  }
  return 0;
}

template <typename T>
Blob keys_of_type(Trap trap, uint64_t rows, uint64_t length) {
  Random random(length);
  std::normal_distribution<T> normal;
  const std::vector<bool> is_sampled = sampled_positions(length);
  std::vector<T> keys(rows * length);
  for (uint64_t i = 0; i < keys.size(); ++i) {
    const Spot<T> spot{i % length, length, is_sampled[i % length], keys[std::max<uint64_t>(i, 1) - 1]};
    keys[i] = key_at(spot, trap, normal(random), random);
  }
  return to_blob(keys);
}

}  // namespace

Blob trap_keys(KeyType type, Trap trap, uint64_t rows, uint64_t length) {
  return type == KeyType::kF32 ? keys_of_type<float>(trap, rows, length)
                               : keys_of_type<double>(trap, rows, length);
}

}  // namespace sortwire::test

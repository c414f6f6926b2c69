#include "tests/conformance/traps.h"

#include <algorithm>
#include <cmath>

#include "kernels/cuda/bucket_sizes.h"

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
Blob keys_of_type(Trap trap, uint64_t rows, uint64_t length) {
  Random random(length);
  std::normal_distribution<T> normal;
  const std::vector<bool> is_sampled = sampled_positions(length);
  std::vector<T> keys(rows * length);
  for (uint64_t i = 0; i < keys.size(); ++i) {
    const uint64_t position = i % length;
    const T key = normal(random);
    keys[i] = [&]() -> T {
      switch (trap) {
        case Trap::kNone: return key;
        case Trap::kLumpThatFitsABlock:
          return position >= length - std::min<uint64_t>(length / 3, 1000) ? T(0.5) : key;
        case Trap::kZerosAndNans:
          return random() % length > 9 ? key : std::copysign(i % 2 == 0 ? T(0) : T(NAN), key);
        case Trap::kLumpThatNoSampleSees: return is_sampled[position] ? key : T(0.5) + key / 10'000;
        case Trap::kRangeThatNoSampleSees:
          return is_sampled[position] || random() % length > 600 ? key : key * T(1e30);
        case Trap::kTiesInRuns: return position % 30 == 0 ? key : keys[i - 1];
        case Trap::kPairsOneStepApart: return position % 2 == 0 ? key : std::nextafter(keys[i - 1], T(-9));
        case Trap::kClustersWithinClusters:
          return position == 0 ? T(-1)
                               : 1 + std::ldexp(static_cast<T>(random() % 7),
                                                -static_cast<int>(random() % std::numeric_limits<T>::digits));
      }
      return 0;
    }();
  }
  return to_blob(keys);
}

}  // namespace

Blob trap_keys(KeyType type, Trap trap, uint64_t rows, uint64_t length) {
  return type == KeyType::kF32 ? keys_of_type<float>(trap, rows, length)
                               : keys_of_type<double>(trap, rows, length);
}

}  // namespace sortwire::test

// A job that draws one key from each row of logits.
#pragma once

#include <cfloat>
#include <cstddef>
#include <cstdint>

#include "kernels/core/key_type.h"

namespace sortwire {

// It is the same for every row, unless it has an array.
struct Setting {
  double value = 0;
  const void* per_row = nullptr;
  // The array is of f32, f64, i32 or i64.
  KeyType type = KeyType::kF64;
  bool has_array = false;

  constexpr double at(uint64_t row) const {
    if (!has_array) return value;
    if (type == KeyType::kF32) return static_cast<const float*>(per_row)[row];
    if (type == KeyType::kI32) return static_cast<const int32_t*>(per_row)[row];
    if (type == KeyType::kI64) return static_cast<double>(static_cast<const int64_t*>(per_row)[row]);
    return static_cast<const double*>(per_row)[row];
  }
};

// They are within their ranges. A temperature of 0 has become a top_k of 1.
struct RowSettings {
  double uniform;
  float temperature;
  uint32_t top_k;
  float top_p;
  float min_p;
};

struct Draw {
  int64_t index = -1;
  float probability = 0;
  int64_t kept = 0;
};

struct SampleJob {
  // The first limits the number of rows too.
  static constexpr uint64_t kLongestRow = INT32_MAX;
  static constexpr uint64_t kMostLogits = uint64_t{1} << 38;

  // They are of f32, f16 or bf16.
  const std::byte* logits = nullptr;
  KeyType type = KeyType::kF32;
  uint64_t row_count = 0;
  uint32_t row_length = 0;
  uint64_t row_stride = 0;
  Setting uniform = {};
  Setting temperature = {1};
  Setting top_k = {};
  Setting top_p = {1};
  Setting min_p = {};
  int64_t* indices = nullptr;
  float* probabilities = nullptr;
  int64_t* kept = nullptr;

  static constexpr float usable_temperature(double given) {
    return given > FLT_MAX ? FLT_MAX : given > FLT_MIN ? static_cast<float>(given) : FLT_MIN;
  }

  // A NaN filters nothing out, except that a temperature of NaN counts as 0.
  constexpr RowSettings settings_of(uint64_t row) const {
    const auto fraction = [](double given) { return given > 1 ? 1 : given > 0 ? given : 0; };
    const double heat = temperature.at(row);
    const double k = heat > 0 ? top_k.at(row) : 1;
    const double p = top_p.at(row);
    return {fraction(uniform.at(row)), usable_temperature(heat),
            k >= 1 && k < row_length ? static_cast<uint32_t>(k) : row_length,
            p < 1 ? static_cast<float>(fraction(p)) : 1, static_cast<float>(fraction(min_p.at(row)))};
  }

  constexpr void store(uint64_t row, const Draw& draw) const {
    indices[row] = draw.index;
    probabilities[row] = draw.probability;
    kept[row] = draw.kept;
  }
};

}  // namespace sortwire

// The suite that every backend of sampling must pass. Each instantiates it with a Sampler.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>

#include "kernels/c_api/sortwire.h"
#include "kernels/core/sampling/sample_job.h"
#include "tests/conformance/case.h"

namespace sortwire::test {

struct DrawSettings {
  double uniform = 0.5;
  double temperature = 1;
  double top_k = 0;
  double top_p = 1;
  double min_p = 0;
};

// It has a row of logits for each of its settings.
struct SampleCase {
  KeyType type;
  Blob logits;
  std::vector<DrawSettings> rows;

  uint64_t row_length() const { return logits.size() / width_of(type) / rows.size(); }
};

struct Sampler {
  std::string name;
  std::function<std::vector<Draw>(const SampleCase&)> run;
  bool needs_gpu = false;
  bool is_slow = false;
};

inline std::ostream& operator<<(std::ostream& stream, const Sampler& sampler) {
  return stream << sampler.name;
}

class Sampling : public testing::TestWithParam<Sampler> {
 protected:
  void SetUp() override;

  static bool is_reduced();
  // Checks the draws against a reference in long double, and against the CPU's bits for each row alone.
  static void expect_contract(const SampleCase& given);
};

// With arrays aligned only to their elements. Calls run(sample, arrays).
template <typename Arrays>
std::vector<Draw> sample_as_struct(const SampleCase& given, const auto& run) {
  const size_t count = given.rows.size();
  Arrays arrays;
  std::vector<sortwire_setting> settings;
  for (const auto field : {&DrawSettings::uniform, &DrawSettings::temperature, &DrawSettings::top_k,
                           &DrawSettings::top_p, &DrawSettings::min_p}) {
    std::vector<double> values;
    values.reserve(count);
    for (const DrawSettings& row : given.rows) values.push_back(row.*field);
    settings.push_back(
        count == 1 ? sortwire_setting{sizeof(sortwire_setting), values[0]}
                   : sortwire_setting{sizeof(sortwire_setting), 0, arrays.upload(values), SORTWIRE_F64});
  }
  std::vector<int64_t> indices(count, -7);
  std::vector<float> probabilities(count, -7);
  std::vector<int64_t> kept(count, -7);
  const sortwire_sample sample{.struct_size = sizeof(sortwire_sample),
                               .logits = arrays.upload(given.logits, width_of(given.type)),
                               .type = static_cast<uint64_t>(given.type),
                               .row_count = count,
                               .row_length = given.row_length(),
                               .uniform = settings.data(),
                               .temperature = &settings[1],
                               .top_k = &settings[2],
                               .top_p = &settings[3],
                               .min_p = &settings[4],
                               .indices = arrays.upload(indices),
                               .probabilities = arrays.upload(probabilities),
                               .kept = arrays.upload(kept)};
  run(sample, arrays);
  Arrays::download(indices, sample.indices);
  Arrays::download(probabilities, sample.probabilities);
  Arrays::download(kept, sample.kept);
  std::vector<Draw> draws(count);
  for (size_t i = 0; i < count; ++i) draws[i] = {indices[i], probabilities[i], kept[i]};
  return draws;
}

}  // namespace sortwire::test

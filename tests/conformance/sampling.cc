#include "tests/conformance/sampling.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/cpu/sample.h"
#include "tests/conformance/oracle.h"
#include "tests/support/settings.h"

namespace sortwire::test {
namespace {

constexpr double kLastUniform = 1 - 0x1p-53;
constexpr double kTolerance = 1e-5;

Draw draw_alone_on_cpu(const SampleCase& given, size_t row) {
  const auto [uniform, temperature, top_k, top_p, min_p] = given.rows[row];
  Draw draw;
  cpu::sample({given.logits.data() + row * given.row_length() * width_of(given.type),
               given.type,
               1,
               static_cast<uint32_t>(given.row_length()),
               0,
               {uniform},
               {temperature},
               {top_k},
               {top_p},
               {min_p},
               &draw.index,
               &draw.probability,
               &draw.kept});
  return draw;
}

// The keys that the temperature and top_k leave, best first.
struct Candidates {
  std::vector<uint32_t> order;
  std::vector<double> weights;

  Candidates(const std::vector<double>& logits, const DrawSettings& settings) : weights(logits.size()) {
    const bool has_infinity = std::ranges::count(logits, INFINITY) != 0;
    for (uint32_t i = 0; i < logits.size(); ++i) {
      if (has_infinity ? logits[i] == INFINITY : std::isfinite(logits[i])) order.push_back(i);
    }
    std::ranges::stable_sort(order, [&](uint32_t a, uint32_t b) { return logits[a] > logits[b]; });
    const double top_k = settings.temperature == 0 ? 1 : settings.top_k;
    if (top_k >= 1 && top_k < static_cast<double>(order.size())) order.resize(static_cast<size_t>(top_k));
    for (const uint32_t i : order)
      weights[i] =
          logits[i] == logits[order[0]] ? 1 : std::exp((logits[i] - logits[order[0]]) / settings.temperature);
  }

  double weight_of_first(size_t count, uint64_t end_index = UINT64_MAX) const {
    long double sum = 0;
    for (size_t i = 0; i < count; ++i) sum += order[i] < end_index ? weights[order[i]] : 0;
    return static_cast<double>(sum);
  }
};

void expect_near_reference(const std::vector<double>& logits, const DrawSettings& settings,
                           const Draw& draw) {
  const Candidates all(logits, settings);
  if (all.order.empty()) {
    EXPECT_EQ(std::tuple(draw.index, draw.probability, draw.kept), std::tuple(-1, 0, 0));
    return;
  }
  const auto kept = static_cast<size_t>(draw.kept);
  ASSERT_TRUE(kept >= 1 && kept <= all.order.size()) << kept;
  const double total = all.weight_of_first(all.order.size());
  const double kept_weight = all.weight_of_first(kept);
  EXPECT_LT(all.weight_of_first(kept - 1) / total, settings.top_p + kTolerance);
  EXPECT_GE(all.weights[all.order[kept - 1]], settings.min_p * (1 - kTolerance));
  const bool meets_top_p = settings.top_p < 1 && kept_weight / total > settings.top_p - kTolerance;
  EXPECT_TRUE(kept == all.order.size() || meets_top_p ||
              all.weights[all.order[kept]] < settings.min_p * (1 + kTolerance))
      << kept;

  ASSERT_LT(std::ranges::find(all.order, draw.index) - all.order.begin(), draw.kept);
  const double probability = all.weights[draw.index] / kept_weight;
  EXPECT_GT(draw.probability, 0);
  EXPECT_NEAR(draw.probability, probability, probability * kTolerance + 1e-11);
  const double before = all.weight_of_first(kept, draw.index) / kept_weight;
  EXPECT_NEAR(settings.uniform, before + probability / 2, probability / 2 + kTolerance);
}

SampleCase floats_with(const std::vector<float>& row, const std::vector<DrawSettings>& settings) {
  std::vector<float> logits;
  for (size_t i = 0; i < settings.size(); ++i) logits.insert(logits.end(), row.begin(), row.end());
  return {KeyType::kF32, to_blob(logits), settings};
}

std::vector<float> zipf(uint64_t length, double exponent, Random& random) {
  std::vector<float> row(length);
  for (uint64_t i = 0; i < length; ++i) row[i] = static_cast<float>(-exponent * std::log(i + 1));
  if (random() % 4 != 0) std::ranges::shuffle(row, random);
  return row;
}

DrawSettings random_settings(Random& random) {
  const auto one_of = [&](std::initializer_list<double> values) {
    return values.begin()[random() % values.size()];
  };
  const double any = std::uniform_real_distribution<>()(random);
  return {one_of({0, kLastUniform, any, any, any}), one_of({1, 1, 1, 0.7, 0.05, 3, 0, 1e-30, 1e4, 1e30}),
          one_of({0, 0, 0, 0, -1, 1, 2, 50, 400, 9000, 1e12}),
          one_of({1, 1, 0.9, 0.9, 0.5, 0.99, 0.9999999, 0, 1 - any}),
          one_of({0, 0, 0, 0, 0.05, 1e-4, 1e-20, 1})};
}

// Some logits are masked, and some rows have many ties.
Blob random_logits(KeyType type, uint64_t length, Random& random) {
  if (type == KeyType::kF16 || random() % 4 == 0)
    return make_keys(type, static_cast<Pattern>(random() % kPatternCount), length, random);
  std::vector<float> row = zipf(length, std::array{0.3, 1.0, 1.0, 1.2, 1.6, 3.0}.at(random() % 6), random);
  const float shift = std::array{0.0F, 0.0F, 9.5F, -120.0F, 3000.0F}.at(random() % 5);
  const float mask = std::array{-INFINITY, NAN, -1e9F}.at(random() % 3);
  const uint64_t masked_share = std::array{0, 0, 50, 99}.at(random() % 4);
  for (float& logit : row) logit = random() % 100 < masked_share ? mask : logit + shift;
  if (type == KeyType::kF32) return to_blob(row);
  std::vector<uint16_t> halves(length);
  std::ranges::transform(row, halves.begin(),
                         [](float logit) { return std::bit_cast<uint32_t>(logit) >> 16; });
  return to_blob(halves);
}

SampleCase random_sample_case(uint64_t rows, uint64_t length, Random& random) {
  SampleCase given{std::array{KeyType::kF32, KeyType::kF32, KeyType::kF16, KeyType::kBF16}.at(random() % 4)};
  for (uint64_t i = 0; i < rows; ++i) {
    std::ranges::copy(random_logits(given.type, length, random), std::back_inserter(given.logits));
    given.rows.push_back(random_settings(random));
  }
  return given;
}

std::vector<std::pair<int64_t, int64_t>> indices_and_counts(const std::vector<Draw>& draws) {
  std::vector<std::pair<int64_t, int64_t>> pairs;
  pairs.reserve(draws.size());
  for (const Draw& draw : draws) pairs.emplace_back(draw.index, draw.kept);
  return pairs;
}

using Outcomes = std::vector<std::pair<int64_t, int64_t>>;

}  // namespace

void Sampling::SetUp() {
  if (GetParam().needs_gpu && !has_gpu()) skip_for_want_of_gpu();
}

bool Sampling::is_reduced() { return GetParam().is_slow || is_set("SORTWIRE_TEST_REDUCED"); }

void Sampling::expect_contract(const SampleCase& given) {
  const std::vector<Draw> draws = GetParam().run(given);
  const uint64_t length = given.row_length();
  for (size_t i = 0; i < draws.size() && !HasFailure(); ++i) {
    const auto [uniform, temperature, top_k, top_p, min_p] = given.rows[i];
    SCOPED_TRACE(concat("row ", i, " of ", length, ' ', name_of(given.type), ", uniform ", uniform,
                        ", temperature ", temperature, ", top_k ", top_k, ", top_p ", top_p, ", min_p ",
                        min_p));
    const auto fields = [](const Draw& draw) { return std::tuple(draw.index, draw.probability, draw.kept); };
    EXPECT_EQ(fields(draws[i]), fields(draw_alone_on_cpu(given, i)));
    std::vector<double> logits(length);
    for (uint64_t j = 0; j < length; ++j)
      logits[j] = static_cast<double>(number_at(given.type, given.logits, i * length + j));
    expect_near_reference(logits, given.rows[i], draws[i]);
  }
}

TEST_P(Sampling, ACutAmongTiesKeepsTheEarlierKeys) {
  const SampleCase given =
      floats_with({0, 5, -0.0F, 0, 0}, {{.uniform = kLastUniform, .top_k = 3},
                                        {.uniform = 0, .top_k = 3},
                                        {.uniform = kLastUniform, .temperature = 0},
                                        {.uniform = kLastUniform, .temperature = 1e30, .top_p = 0.7}});
  EXPECT_EQ(indices_and_counts(GetParam().run(given)), (Outcomes{{2, 3}, {0, 3}, {1, 1}, {3, 4}}));
}

TEST_P(Sampling, NanAndMinusInfinityAreNeverKept) {
  const std::vector<DrawSettings> ends = {{.uniform = 0}, {.uniform = kLastUniform, .temperature = INFINITY}};
  const auto outcomes = [&](const std::vector<float>& row) {
    return indices_and_counts(GetParam().run(floats_with(row, ends)));
  };
  EXPECT_EQ(outcomes({NAN, -INFINITY, 1, 2, -INFINITY, NAN}), (Outcomes{{2, 2}, {3, 2}}));
  EXPECT_EQ(outcomes({NAN, -INFINITY}), (Outcomes{{-1, 0}, {-1, 0}}));
  EXPECT_EQ(outcomes({}), (Outcomes{{-1, 0}, {-1, 0}}));
  EXPECT_EQ(outcomes({FLT_MAX, INFINITY, NAN, INFINITY, 0}), (Outcomes{{1, 2}, {3, 2}}));
}

TEST_P(Sampling, EqualLogitsShareTheirProbabilityExactly) {
  const uint64_t length = is_reduced() ? 20'000 : 200'000;
  const std::vector<Draw> draws =
      GetParam().run(floats_with(std::vector(length, 3.0F), {{.top_p = 0.5}, {.top_k = 1024}}));
  EXPECT_EQ(indices_and_counts(draws), (Outcomes{{length / 4, length / 2}, {512, 1024}}));
  EXPECT_EQ(draws[1].probability, 1.0F / 1024);
}

TEST_P(Sampling, RandomShortRows) {
  Random random(31);
  for (int turn = 0; turn < (is_reduced() ? 40 : 400); ++turn)
    expect_contract(
        random_sample_case(1 + random() % 12, 1 + random() % (turn % 2 == 0 ? 3000 : 300), random));
}

TEST_P(Sampling, RandomVocabularies) {
  Random random(32);
  for (int turn = 0; turn < (is_reduced() ? 3 : 24); ++turn)
    expect_contract(random_sample_case(is_reduced() ? 8 : 1 + random() % 30,
                                       std::array{50'257, 32'000, 128'256, 262'145}.at(turn % 4), random));
}

TEST_P(Sampling, MoreRowsThanAGpuRunsAtOnce) {
  Random random(33);
  expect_contract(random_sample_case(is_reduced() ? 5 : 300, 20'001, random));
}

// Each light key weighs less than a row of this length could tell from nothing, if its total were not known.
TEST_P(Sampling, ALongRowsLightKeysAddUp) {
  if (is_reduced()) return;
  std::vector row(uint64_t{1} << 24, -26.4F);
  row[12'345'678] = 0;
  expect_contract(floats_with(row, {{.top_p = 0.99998}}));
}

}  // namespace sortwire::test

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <cstring>
#include <deque>

#include "kernels/cpu/engine.h"
#include "kernels/cpu/rounds.h"
#include "kernels/cpu/tuning.h"
#include "tests/conformance/oracle.h"
#include "tests/conformance/suite.h"
#include "tests/kernels/c_api/c_api_job.h"

namespace sortwire::test {
namespace {

Answer run_on_threads(const Case& given, int threads) {
  Answer answer = blank_answer(given);
  const HostJob job = host_job(given, answer);
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, threads);
  answer.kernels = tbb::task_arena(threads).execute([&] { return cpu::run(job); }).names();
  trim(given, answer);
  return answer;
}

class HostArrays {
 public:
  std::byte* allocate(size_t bytes, size_t misalignment = 0) {
    return bytes == 0 ? nullptr
                      : blocks_.emplace_back(misalignment + bytes, std::byte{0xcd}).data() + misalignment;
  }

  template <typename T>
  T* upload(const std::vector<T>& values, size_t misalignment = 0) {
    std::byte* memory = allocate(values.size() * sizeof(T), misalignment);
    std::ranges::copy(std::as_bytes(std::span(values)), memory);
    return reinterpret_cast<T*>(memory);
  }

  template <typename T>
  static void download(std::vector<T>& values, const void* source) {
    if (!values.empty()) std::memcpy(values.data(), source, values.size() * sizeof(T));
  }

 private:
  std::deque<Blob> blocks_;
};

Answer run_on_host(const Case& given) {
  return run_as_struct<HostArrays>(
      given, [](const sortwire_job& job, HostArrays&) { check_status(sortwire_run_on_host(&job)); });
}

std::vector<Draw> sample_on_host(const SampleCase& given) {
  return sample_as_struct<HostArrays>(given, [](const sortwire_sample& sample, HostArrays&) {
    check_status(sortwire_sample_on_host(&sample));
  });
}

INSTANTIATE_TEST_SUITE_P(Cpu, Sampling, testing::Values(Sampler{"CApi", sample_on_host}),
                         testing::PrintToStringParamName());

TEST(HostCallTest, ChecksEachRowsSettings) {
  EXPECT_ANY_THROW(sample_on_host({KeyType::kF32, Blob(8), {{}, {.top_p = 2}}}));
  EXPECT_STREQ(sortwire_last_error(), "top_p[1] is 2; expected 0 to 1");
}

TEST(HostCallTest, ChecksOffsetsAndTheBoundOnARow) {
  const std::array<uint8_t, 3> keys{};
  std::array<uint32_t, 3> indices{};
  std::array<uint64_t, 3> offsets = {0, 4, 3};
  const sortwire_key_column column{.struct_size = sizeof(column), .input = keys.data(), .type = SORTWIRE_U8};
  const sortwire_job job{.struct_size = sizeof(job),
                         .flags = SORTWIRE_RETURN_U32_INDICES | SORTWIRE_RAGGED_ROWS,
                         .keys = &column,
                         .key_count = 1,
                         .row_count = 2,
                         .row_length = 2,
                         .row_offsets = offsets.data(),
                         .element_count = 3,
                         .indices = indices.data()};
  EXPECT_EQ(sortwire_run_on_host(&job), SORTWIRE_INVALID_ARGUMENT);
  offsets[1] = 3;
  EXPECT_EQ(sortwire_run_on_host(&job), SORTWIRE_INVALID_ARGUMENT);
  EXPECT_STREQ(sortwire_last_error(), "row_length is 2, but a row has 3 keys");
  offsets[1] = 2;
  EXPECT_EQ(sortwire_run_on_host(&job), SORTWIRE_OK);
  EXPECT_EQ(indices, (std::array<uint32_t, 3>{0, 1, 0}));
}

// Eight threads, whatever the machine has, so that long rows take the parallel paths.
INSTANTIATE_TEST_SUITE_P(Cpu, Conformance,
                         testing::Values(Backend{"EightThreads",
                                                 [](const Case& given) { return run_on_threads(given, 8); }},
                                         Backend{"CApi", run_on_host}),
                         testing::PrintToStringParamName());

TEST(CpuTest, ShortRowsOfEveryLengthSortWithAndWithoutIndices) {
  constexpr uint64_t kRows = 20;
  Random random(1);
  for (const KeyTraits& traits : kKeyTraits) {
    for (uint64_t length = 1; length <= cpu::longest_scalar_sort() + 2; ++length) {
      for (const Pattern pattern : {Pattern::kRandomBits, Pattern::kEdges}) {
        Case given =
            Case::argsort({traits.type}, make_keys(traits.type, pattern, kRows * length, random), kRows);
        SCOPED_TRACE(given.describe());
        given.shape.returns_keys = true;
        expect_same_answer(run_on_threads(given, 1), expected_answer(given));
        given.shape.index_type.reset();
        expect_same_answer(run_on_threads(given, 1), expected_answer(given));
      }
    }
  }
}

TEST(CpuTest, LessThanATenthOfARowIsNeverFoundBySortingIt) {
  Random random(1);
  for (uint64_t length = 11; length < 5000; length += length / 3) {
    Case given = Case::top_k(KeyType::kF32, make_keys(KeyType::kF32, Pattern::kRandomBits, length, random), 1,
                             (length - 1) / 10);
    EXPECT_EQ(run_on_threads(given, 1).kernels, std::vector<std::string>{"cpu_select"}) << length;
    given.shape.keys.push_back(given.shape.keys[0]);
    given.columns.push_back(given.columns[0]);
    EXPECT_EQ(run_on_threads(given, 1).kernels, std::vector<std::string>{"cpu_select"}) << length;
  }
}

// Returns how many keys each round of a job has, and how many it keeps.
using RoundSizes = std::vector<std::pair<uint64_t, uint64_t>>;

RoundSizes rounds_of(const Case& given) {
  Answer answer = blank_answer(given);
  RoundSizes sizes;
  cpu::sort_in_rounds(host_job(given, answer), UINT64_MAX, [&](const HostJob& round) {
    sizes.emplace_back(round.shape.rows.element_count, round.result_count());
    cpu::run(round);
  });
  return sizes;
}

TEST(RoundsTest, ColumnsWhoseRangesFitOneKeyTakeOneRound) {
  Case given = Case::argsort({KeyType::kI64}, to_blob(std::vector<int64_t>{-5, 900, -5, 900}));
  given.shape.keys.insert(given.shape.keys.end(), 2, {KeyType::kI64});
  given.columns.resize(3, to_blob(std::vector<int64_t>{1'700'000'000'000, 1'700'000'000'001,
                                                       1'700'000'000'000, 1'700'000'009'000}));
  given.set_text(1, {"JFK", "EWR", "JFK", "LGA"});
  given.set_nulls(0, {false, true, false, false});
  EXPECT_EQ(rounds_of(given), (RoundSizes{{4, 4}}));
}

TEST(RoundsTest, ALaterColumnIsSortedOnlyWhereTheEarlierOnesTie) {
  Case given = Case::argsort({KeyType::kI64}, to_blob(std::vector<int64_t>{INT64_MIN, 3, 4, 3, INT64_MAX}));
  given.shape.keys.push_back({KeyType::kI8});
  given.columns.push_back(to_blob(std::vector<int8_t>{1, 2, 3, 4, 5}));
  EXPECT_EQ(rounds_of(given), (RoundSizes{{5, 5}, {2, 2}}));
}

TEST(RoundsTest, SharedTextIsSkippedAndATopKKeepsOnlyK) {
  std::vector<std::string> keys(1000, std::string(1000, 'x'));
  Case given = Case::argsort({KeyType::kU8}, Blob(keys.size()));
  given.set_text(0, keys);
  EXPECT_EQ(rounds_of(given), RoundSizes{});
  for (size_t i = 0; i < keys.size(); ++i) keys[i] += std::to_string(i);
  given.set_text(0, keys);
  given.shape.selection.k = 5;
  EXPECT_EQ(rounds_of(given), (RoundSizes{{1000, 5}}));
}

TEST(CpuTest, SmallKSelectsAndLargeKSorts) {
  const Blob keys = to_blob(std::vector<float>(10'000));
  EXPECT_EQ(run_on_threads(Case::top_k(KeyType::kF32, keys, 1, 10), 1).kernels,
            std::vector<std::string>{"cpu_select"});
  Case median = Case::top_k(KeyType::kF32, keys, 1, 1);
  median.shape.selection.start = 5000;
  EXPECT_EQ(run_on_threads(median, 1).kernels, std::vector<std::string>{"cpu_select"});
  EXPECT_EQ(run_on_threads(Case::top_k(KeyType::kF32, keys, 1, 5000), 1).kernels,
            std::vector<std::string>{"cpu_sort"});
}

}  // namespace
}  // namespace sortwire::test

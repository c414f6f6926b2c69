// Rows that are longer than a device's memory: on stand-ins with 16 KiB each, and on a GPU with 1 MiB.

#include <gmock/gmock.h>

#include <atomic>

#include "kernels/cpu/parallel.h"
#include "tests/conformance/oracle.h"
#include "tests/conformance/suite.h"
#include "tests/support/settings.h"
#include "tests/support/test_server.h"

namespace sortwire::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TestServer small_server(std::vector<std::string> flags = {}, Transport transport = Transport::kAuto) {
  flags.insert(flags.end(), {"--devices", "small"});
  return TestServer(flags, transport, "sortwire-faulty-server");
}

Answer on_stand_ins(const Case& given) {
  static const TestServer server = small_server({}, Transport::kStream);
  return server.answer(given);
}

template <Transport kTransport>
Answer on_gpu(const Case& given) {
  static const TestServer server({"--devices", "0,0", "--device-memory", "1MiB"}, kTransport);
  return server.answer(given);
}

INSTANTIATE_TEST_SUITE_P(TinyBudget, Conformance,
                         testing::Values(Backend{"OnStandIns", on_stand_ins, false, Effort::kReduced},
                                         Backend{"OnGpu_stream", on_gpu<Transport::kStream>, true,
                                                 Effort::kReduced},
                                         Backend{"OnGpu_shared", on_gpu<Transport::kShared>, true}),
                         testing::PrintToStringParamName());

TEST(SplitRowTest, KeepsTiesInOrderAcrossRunsForEveryPatternAndK) {
  const TestServer server = small_server();
  constexpr uint64_t kLength = 20'011;
  for (int pattern = 0; pattern < kPatternCount; ++pattern) {
    for (const uint64_t k : {uint64_t{1}, uint64_t{90}, uint64_t{5000}, kLength}) {
      Random random(pattern);
      Case given = Case::top_k(
          KeyType::kF16, make_keys(KeyType::kF16, static_cast<Pattern>(pattern), kLength, random), 1, k);
      given.shape.keys.push_back({KeyType::kI64});
      given.columns.push_back(make_keys(KeyType::kI64, Pattern::kFewDistinct, kLength, random));
      given.shape.value_widths = {3};
      given.columns.push_back(make_keys(KeyType::kU8, Pattern::kRandomBits, 3 * kLength, random));
      given.shape.index_type = IndexType::kI64;
      SCOPED_TRACE(given.describe());
      expect_same_answer(server.answer(given), expected_answer(given));
      given.shape.selection.start = 700 * pattern;
      given.shape.selection.is_unsorted = pattern % 2 == 0;
      given.set_lengths({k == 1 ? 2000 : 19'000});
      SCOPED_TRACE(given.describe());
      expect_same_answer(server.answer(given), expected_answer(given));
    }
  }
  EXPECT_EQ(server.job_memory_in_use(), 0);
}

TEST(SplitRowTest, ALongRowAndALargeBatchBothUseEveryDevice) {
  const TestServer server = small_server();
  const auto is_both = testing::Matches(ElementsAre("small:0", "small:1"));
  for (const uint64_t rows : {1, 1000}) {
    const Case given = random_floats(rows, 100'000 / rows);
    // On a busy machine, one device can finish a job before the other's thread has woken.
    EXPECT_TRUE(eventually([&] { return is_both(server.run(given).report.devices); })) << rows << " rows";
  }
}

TEST(SplitRowTest, TheRunsCountAgainstTheBudgetAndATopKKeepsOnlyK) {
  const TestServer server =
      small_server({"--host-memory", "64MiB", "--device-memory", "1MiB"}, Transport::kStream);
  Case given = random_floats(1, 4 * kMiB);
  EXPECT_THAT([&] { server.run(given); }, ThrowsMessage<TooLarge>(HasSubstr("--host-memory")));
  given.shape.selection.k = 5;
  expect_same_answer(server.answer(given), expected_answer(given));
  EXPECT_EQ(server.memory_in_use(), 0);
}

TEST(SplitRowTest, ADeadlineInEitherRoundFreesTheRuns) {
  const TestServer server = small_server();
  const Case given = random_floats(2, 300'000);
  const Answer expected = expected_answer(given);
  for (std::chrono::milliseconds timeout(1);; timeout += timeout / 2 + std::chrono::milliseconds(1)) {
    try {
      const Client hasty(server.process.address(),
                         {.timeout = timeout, .transport = Transport::kStream, .connections = 1});
      return expect_same_answer(answer_of(given, hasty.run(request_for(given))), expected);
    } catch (const DeadlineExceeded&) {
      ASSERT_TRUE(eventually([&] { return server.memory_in_use() == 0; }));
    }
  }
}

using GpuSplitRowTest = GpuTest;

TEST_F(GpuSplitRowTest, EachPartOfATopKFitsWhicheverKernelItGets) {
  const TestServer server({"--devices", "0", "--device-memory", "64MiB"});
  Case given = random_floats(1, 16 * kMiB);
  given.shape.selection.k = 5000;
  expect_same_answer(server.answer(given), expected_answer(given));
}

// It takes 80 GB of host memory.
TEST_F(GpuSplitRowTest, HugeRowOfMoreThan32BitsOfKeys) {
  if (!is_set("SORTWIRE_TEST_HUGE")) GTEST_SKIP() << "set SORTWIRE_TEST_HUGE=1";
  constexpr uint64_t kLength = (uint64_t{1} << 32) + 5;
  constexpr uint64_t kPeriod = 251;
  const TestServer server(
      {"--devices", "0", "--device-memory", "4GiB", "--host-memory", "80GiB", "--buffer-memory", "40GiB"});
  const auto keys = server.client.shared_array<uint8_t>(kLength);
  const auto order = server.client.shared_array<int64_t>(kLength);
  cpu::for_each_index(kLength, [data = keys.data()](uint64_t i) { data[i] = i % kPeriod; });
  server.client.argsort_into(keys, order);

  std::atomic<uint64_t> right_count = 0;
  cpu::parallel_stretches(kPeriod, 1, [&](uint64_t begin, uint64_t end) {
    for (uint64_t key = begin; key < end; ++key) {
      const int64_t* place = &order[key * (kLength / kPeriod) + std::min(key, kLength % kPeriod)];
      uint64_t count = 0;
      for (uint64_t index = key; index < kLength; index += kPeriod)
        count += std::cmp_equal(*place++, index) ? 1 : 0;
      right_count += count;
    }
  });
  EXPECT_EQ(right_count, kLength);
}

}  // namespace
}  // namespace sortwire::test

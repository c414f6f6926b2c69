// The real server, through the C++ client.

#include <gmock/gmock.h>

#include <future>
#include <map>

#include "tests/conformance/oracle.h"
#include "tests/conformance/suite.h"
#include "tests/support/settings.h"
#include "tests/support/test_server.h"

namespace sortwire::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Started on first use, and shared by the tests of one process.
Backend through_server(const std::string& name, const std::vector<std::string>& flags, bool needs_gpu,
                       Transport transport = Transport::kAuto) {
  static std::map<std::string, TestServer> servers;
  return {name,
          [=](const Case& given) {
            return servers.try_emplace(name, flags, transport).first->second.answer(given);
          },
          needs_gpu};
}

INSTANTIATE_TEST_SUITE_P(
    Server, Conformance,
    testing::Values(through_server("OnCpu", {"--devices", "cpu"}, false),
                    through_server("OnCpuByStream", {"--devices", "cpu"}, false, Transport::kStream),
                    through_server("OnGpu", {"--devices", "0,0", "--device-memory", "2GiB"}, true)),
    testing::PrintToStringParamName());

Case random_floats(uint64_t rows, uint64_t length) {
  Random random(rows);
  return Case::argsort({KeyType::kF32}, make_keys(KeyType::kF32, Pattern::kRandomBits, rows * length, random),
                       rows);
}

// Large enough for several slabs, with every kind of array that a slab must find its part of.
Case large_ragged_top_k() {
  Random random(7);
  std::vector<uint64_t> lengths(3000);
  for (uint64_t& length : lengths) length = random() % 1000;
  Case given = Case::top_k(KeyType::kF32, {}, 1, 600);
  given.set_ragged_rows(lengths);
  given.shape.has_row_k = true;
  for (size_t i = 0; i < lengths.size(); ++i) given.row_k.push_back(random() % 600);
  given.shape.value_widths = {24};
  given.columns = {
      make_keys(KeyType::kF32, Pattern::kRandomBits, given.shape.rows.element_count, random),
      make_keys(KeyType::kU64, Pattern::kRandomBits, 3 * given.shape.rows.element_count, random)};
  return given;
}

void run_mixed_jobs_at_once(const TestServer& server, uint64_t callers, uint64_t jobs_each) {
  std::vector<std::future<void>> calls;
  calls.reserve(callers);
  for (uint64_t caller = 0; caller < callers; ++caller) {
    calls.push_back(std::async(std::launch::async, [&, caller] {
      for (uint64_t seed = caller * jobs_each; seed < (caller + 1) * jobs_each; ++seed) {
        const Case given = random_case(seed, seed % 10 == 0 ? 600'000 : 20'000);
        SCOPED_TRACE(given.describe());
        expect_same_answer(server.answer(given), expected_answer(given));
      }
    }));
  }
  for (auto& call : calls) call.get();
}

TEST(ServerTest, JoinsTheSlabsOfALargeBatch) {
  const Case given = large_ragged_top_k();
  expect_same_answer(TestServer({"--devices", "cpu"}).answer(given), expected_answer(given));
}

TEST(ServerTest, AnswersManyCallersAtOnceAndFreesTheirMemory) {
  const TestServer server({"--devices", "cpu"});
  run_mixed_jobs_at_once(server, 8, 25);
  EXPECT_EQ(server.client.server_info().host_memory_in_use_bytes, 0);
}

TEST(ServerTest, ChargesATopKOnlyForTheScratchThatItUses) {
  const TestServer server({"--devices", "cpu", "--host-memory", "64MiB"});
  Case given = random_floats(1, 6 * kMiB);
  EXPECT_THROW(server.run(given), TooLarge);
  given.shape.k = 5;
  EXPECT_EQ(server.run(given).indices.size(), 20);
}

using GpuServerTest = GpuTest;

TEST_F(GpuServerTest, SpreadsABatchLargerThanADeviceOverThePool) {
  const TestServer server({"--devices", "0,0", "--device-memory", "8MiB"});
  const Case given = large_ragged_top_k();
  expect_same_answer(server.answer(given), expected_answer(given));
  EXPECT_THAT(server.run(given).report.devices, ElementsAre("cuda:0", "cuda:0#2"));
}

TEST_F(GpuServerTest, RefusesARowLargerThanTheDevice) {
  const TestServer server({"--devices", "0", "--device-memory", "8MiB"});
  EXPECT_THAT([&] { server.run(random_floats(1, 1'000'000)); },
              ThrowsMessage<TooLarge>(HasSubstr("--device-memory")));
  EXPECT_THAT(server.run(random_floats(1, 10)).report.devices, ElementsAre("cuda:0"));
}

TEST_F(GpuServerTest, AutoLeavesTinyJobsAndOversizedRowsToTheCpu) {
  const TestServer server({"--device-memory", "8MiB"});
  EXPECT_THAT(server.run(random_floats(1, 100)).report.devices, ElementsAre("cpu"));
  EXPECT_THAT(server.run(random_floats(1, 50'000)).report.devices, ElementsAre("cuda:0"));
  EXPECT_THAT(server.run(random_floats(1, 1'000'000)).report.devices, ElementsAre("cpu"));
}

TEST_F(GpuServerTest, RepliesNameTheKernelsAndTimeEachStage) {
  const TestServer server({"--devices", "0", "--device-memory", "1GiB"});
  EXPECT_THAT(server.run(random_floats(4096, 64)).report.kernels, ElementsAre("bitonic"));
  Case given = random_floats(1, 1'000'000);
  const Report report = server.run(given).report;
  EXPECT_THAT(report.kernels, ElementsAre("device_radix"));
  EXPECT_GT(
      std::min({report.queue_time, report.upload_time, report.kernel_time, report.download_time}).count(), 0);
  given.shape.k = 10;
  EXPECT_THAT(server.run(given).report.kernels, ElementsAre("tournament"));
}

TEST_F(GpuServerTest, AllocatesNothingInAThousandMixedJobs) {
  const TestServer server({"--devices", "0", "--device-memory", "256MiB"});
  const uint64_t allocations = server.client.server_info().devices.at(0).allocations;
  EXPECT_GT(allocations, 0);
  run_mixed_jobs_at_once(server, 8, 125);
  const DeviceInfo after = server.client.server_info().devices.at(0);
  EXPECT_EQ(after.allocations, allocations);
  EXPECT_EQ(after.memory_in_use_bytes, 0);
}

}  // namespace
}  // namespace sortwire::test

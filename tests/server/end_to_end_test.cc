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

// Started on first use, and shared by the tests of one process.
const TestServer& server_for(const std::string& name, bool needs_gpu, Transport transport) {
  static std::map<std::string, TestServer> servers;
  const std::vector<std::string> flags = {"--devices", needs_gpu ? "0,0" : "cpu", "--device-memory", "2GiB"};
  return servers.try_emplace(name, flags, transport).first->second;
}

// Every array in an array that the server has too.
Answer answer_in_place(const Client& client, const Case& given, bool uploads) {
  Request request = request_for(given);
  std::vector<ResidentArray<std::byte>> shared;
  std::vector<ResidentArray<const std::byte>> uploaded;
  const auto move_in = [&](std::span<const std::byte>& bytes) {
    if (uploads) return void(bytes = uploaded.emplace_back(client.upload(bytes)));
    std::ranges::copy(bytes, shared.emplace_back(client.shared_array<std::byte>(bytes.size())).begin());
    bytes = shared.back();
  };
  for (Keys& keys : request.keys) move_in(keys.bytes);
  for (Condition& condition : request.where) move_in(condition.column.bytes);
  for (Values& values : request.values) move_in(values.bytes);
  if (uploads || !given.shape.index_type) return answer_of(given, client.run(request));

  const uint64_t size = given.shape.max_result_count() * given.shape.index_width();
  const auto indices = client.shared_array<std::byte>(size);
  Answer answer = answer_of(given, client.run(request, {.indices = indices}));
  const auto& offsets = given.shape.reports_sizes() ? answer.group_offsets : answer.result_offsets;
  const uint64_t written = offsets.empty() ? size : offsets.back() * given.shape.index_width();
  answer.indices = to_blob(std::span(indices).first(written));
  return answer;
}

std::vector<Backend> every_transport() {
  std::vector<Backend> backends;
  for (const bool needs_gpu : {false, true}) {
    const std::string device = needs_gpu ? "OnGpu_" : "OnCpu_";
    // Under kAuto the small cases are unary.
    for (const Transport transport :
         {Transport::kAuto, Transport::kStream, Transport::kRemote, Transport::kShared}) {
      const std::string name = device + name_of(transport);
      const auto run = [=](const Case& given) {
        return server_for(name, needs_gpu, transport).answer(given);
      };
      backends.push_back({name, run, needs_gpu});
    }
    for (const bool uploads : {false, true}) {
      const std::string name = device + (uploads ? "uploaded" : "shared_arrays");
      const auto run = [=](const Case& given) {
        return answer_in_place(server_for(name, needs_gpu, Transport::kAuto).client, given, uploads);
      };
      backends.push_back({name, run, needs_gpu, Effort::kReduced});
    }
  }
  return backends;
}

INSTANTIATE_TEST_SUITE_P(Server, Conformance, testing::ValuesIn(every_transport()),
                         testing::PrintToStringParamName());

// Large enough for several slabs, with every kind of array that a slab must find its part of.
Case large_ragged_top_k() {
  Random random(7);
  std::vector<uint64_t> lengths(3000);
  for (uint64_t& length : lengths) length = random() % 1000;
  Case given = Case::top_k(KeyType::kF32, {}, 1, 600);
  given.set_ragged_rows(lengths);
  given.shape.selection.has_row_k = true;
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
  const PrivateServer server({"--devices", "cpu"});
  const Answer expected = expected_answer(given);
  for (const Transport transport : {Transport::kStream, Transport::kRemote, Transport::kShared}) {
    for (const size_t connections : {1, 8}) {
      const Client client(server.address(), {.transport = transport, .connections = connections});
      expect_same_answer(answer_of(given, client.run(request_for(given))), expected);
    }
  }
  // With its keys on the server, the client leaves the cutting to it.
  expect_same_answer(answer_in_place(Client(server.address()), given, true), expected);
}

TEST(ServerTest, AnswersManyCallersAtOnceAndFreesTheirMemory) {
  const TestServer server({"--devices", "cpu"});
  run_mixed_jobs_at_once(server, 8, 25);
  EXPECT_EQ(server.job_memory_in_use(), 0);
}

TEST(ServerTest, ChargesATopKOnlyForTheScratchThatItUses) {
  const TestServer server({"--devices", "cpu", "--host-memory", "64MiB"});
  Case given = random_floats(1, 6 * kMiB);
  EXPECT_THROW(server.run(given), TooLarge);
  given.shape.selection.k = 5;
  EXPECT_EQ(server.run(given).indices.size(), 20);
}

TEST(ServerTest, ChargesForTextAndForItsRounds) {
  const TestServer server({"--devices", "cpu", "--host-memory", "64MiB"});
  const auto text = [](size_t count, size_t length) {
    Case given = Case::argsort({KeyType::kU8}, Blob(count));
    given.set_text(0, std::vector(count, std::string(length, 'a')));
    return given;
  };
  EXPECT_THROW(server.run(text(70, kMiB)), TooLarge);
  EXPECT_THROW(server.run(text(kMiB, 1)), TooLarge);
  EXPECT_EQ(server.run(text(20, kMiB)).indices.size(), 80);
  EXPECT_EQ(server.job_memory_in_use(), 0);
}

TEST(ServerTest, SortsAListOfStrings) {
  const TestServer server({"--devices", "cpu"});
  const Text names = Text::of(std::array{"pear", "fig", "apple"});
  const std::array<uint8_t, 1> fig_is_null = {0b101};
  const Result result =
      server.client.run({.keys = {Keys::of(names).with_nulls(fig_is_null)}, .returns_keys = true});
  EXPECT_THAT((std::array{result.text_at(0, 0), result.text_at(0, 1), result.text_at(0, 2)}),
              ElementsAre("apple", "pear", "fig"));
  EXPECT_THAT(result.validity[0].as<uint8_t>(), ElementsAre(0b011));
}

using GpuServerTest = GpuTest;

TEST_F(GpuServerTest, SpreadsABatchLargerThanADeviceOverThePool) {
  const TestServer server({"--devices", "0,0", "--device-memory", "8MiB"});
  const Case given = large_ragged_top_k();
  expect_same_answer(server.answer(given), expected_answer(given));
  EXPECT_THAT(server.run(given).report.devices, ElementsAre("cuda:0", "cuda:0#2"));
}

TEST_F(GpuServerTest, AutoLeavesOnlyTinyJobsToTheCpu) {
  const TestServer server({"--device-memory", "8MiB"});
  EXPECT_THAT(server.run(random_floats(1, 100)).report.devices, ElementsAre("cpu"));
  EXPECT_THAT(server.run(random_floats(1, 50'000)).report.devices, ElementsAre("cuda:0"));
  EXPECT_THAT(server.run(random_floats(1, 1'000'000)).report.devices, ElementsAre("cuda:0"));
}

TEST_F(GpuServerTest, RepliesNameTheKernelsAndTimeEachStage) {
  const TestServer server({"--devices", "0", "--device-memory", "1GiB"});
  EXPECT_THAT(server.run(random_floats(4096, 64)).report.kernels, ElementsAre("bitonic"));
  Case given = random_floats(1, 100'000);
  const Report report = server.run(given).report;
  EXPECT_THAT(report.kernels, ElementsAre("device_radix"));
  EXPECT_GT(
      std::min({report.queue_time, report.upload_time, report.kernel_time, report.download_time}).count(), 0);
  given.shape.selection.k = 10;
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

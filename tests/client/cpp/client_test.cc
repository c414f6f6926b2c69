#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <numeric>

#include "tests/support/test_server.h"

namespace sortwire::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

template <typename T>
std::vector<T> listed(const Array<T>& array) {
  return {array.begin(), array.end()};
}

class ClientTest : public testing::Test {
 protected:
  TestServer server{{"--devices", "cpu"}};
  const Client& client = server.client;
};

TEST_F(ClientTest, TypedCallsReturnTypedArrays) {
  const std::vector<int16_t> keys = {3, -1, 2, 9, 7, 8};
  EXPECT_THAT(listed(client.sort(keys)), ElementsAre(-1, 2, 3, 7, 8, 9));
  EXPECT_THAT(listed(client.argsort<int64_t>(std::span(keys), {Rows::of_length(3), Direction::kDescending})),
              ElementsAre(0, 2, 1, 0, 2, 1));

  const std::vector<uint64_t> offsets = {0, 1, 6};
  const auto best = client.topk(keys, 2, {Rows::ragged(offsets)});
  EXPECT_THAT(listed(best.keys), ElementsAre(3, 9, 8));
  EXPECT_THAT(listed(best.indices), ElementsAre(0, 2, 4));
  EXPECT_THAT(listed(best.row_offsets), ElementsAre(0, 1, 3));
}

TEST_F(ClientTest, TheLongestTimeoutIsNoLimit) {
  const Client patient(client.addresses().at(0), {.timeout = std::chrono::milliseconds::max()});
  EXPECT_THAT(listed(patient.sort(std::vector{2, 1})), ElementsAre(1, 2));
}

TEST(KeyTypeTest, FollowsTheCppType) {
  EXPECT_EQ(key_type_of<uint8_t>(), KeyType::kU8);
  EXPECT_EQ(key_type_of<long long>(), KeyType::kI64);
  EXPECT_EQ(key_type_of<double>(), KeyType::kF64);
  EXPECT_EQ(key_type_of<Float16>(), KeyType::kF16);
  EXPECT_EQ(key_type_of<BFloat16>(), KeyType::kBF16);
}

TEST_F(ClientTest, WorksOnEitherSideOfTheLargestMessage) {
  for (size_t count = kMiB - 600; count < kMiB + 200; count += 100) {
    std::vector<uint32_t> keys(count);
    std::iota(keys.rbegin(), keys.rend(), 0);
    EXPECT_TRUE(std::ranges::equal(client.argsort(keys), keys)) << count;
    // A small request with a large result, and the reverse.
    EXPECT_EQ(client.argsort(std::vector<uint8_t>(count)).size(), count);
    EXPECT_EQ(client.topk(keys, 1).keys[0], count - 1);
  }
}

TEST_F(ClientTest, MistakesArriveAsTypedExceptions) {
  for (const size_t count : {size_t{10}, size_t{10'000'000}}) {
    const std::vector<float> keys(count);
    const std::vector<uint64_t> two = {0, 1};
    for (const auto& [request, cause] : std::vector<std::pair<Request, std::string>>{
             {{}, "keys is empty"},
             {{.keys = {Keys::of(keys)}}, "no keys or indices"},
             {{.keys = {Keys::of(keys)}, .rows = Rows::of_length(3)}, "row_length is 3"},
             {{.keys = {Keys::of(keys)}, .rows = Rows::ragged(two)}, "row_offsets[1] is 1"},
             {{.keys = {Keys::of(keys)}, .values = {Values::of(two)}}, "values[0] has 2 elements"},
             {{.keys = {Keys::of(keys)}, .row_k = two}, "row_k has 2 entries"},
             {{.keys = {Keys::of(keys)}, .start = 1}, "only a top-k"},
             {{.keys = {Keys::of(keys)}, .lengths = std::span<const int64_t>()}, "lengths has 0 entries"},
         }) {
      EXPECT_THAT([&] { client.run(request); }, ThrowsMessage<InvalidArgument>(HasSubstr(cause)));
    }
  }
}

TEST_F(ClientTest, WritesToDestinationsThatAreLongEnoughAndApartFromTheKeys) {
  std::vector<int16_t> keys = {3, -1, 2};
  std::vector<int16_t> sorted(4, 7);
  client.sort_into(keys, sorted);
  EXPECT_THAT(sorted, ElementsAre(-1, 2, 3, 7));
  EXPECT_THAT([&] { client.sort_into(keys, keys); }, ThrowsMessage<InvalidArgument>(HasSubstr("overlaps")));
  for (std::vector<uint32_t> indices : {std::vector<uint32_t>(), std::vector<uint32_t>(2)}) {
    EXPECT_THAT([&] { client.argsort_into(keys, indices); },
                ThrowsMessage<InvalidArgument>(HasSubstr("the result takes 12")));
  }
  EXPECT_THAT(keys, ElementsAre(3, -1, 2));
}

TEST(PrivateServerTest, IsStoppedByItsOwnerAndNotByAForkedChild) {
  std::optional<PrivateServer> server(std::in_place, std::vector<std::string>{"--devices", "cpu"});
  const pid_t child = fork();
  if (child == 0) {
    // The grandchild keeps its copy of the pipe.
    if (fork() == 0) _exit(static_cast<int>(sleep(2)));
    server.reset();
    _exit(0);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  EXPECT_EQ(Client(server->address()).sort(std::vector{2, 1})[0], 1);
  const pid_t process = server->process_id();
  server.reset();
  EXPECT_EQ(kill(process, 0), -1);
}

TEST(PrivateServerTest, LeavesNothingBehindAndIsThenUnavailable) {
  const std::string address = PrivateServer({"--devices", "cpu"}).address();
  EXPECT_FALSE(
      std::filesystem::exists(std::filesystem::path(address.substr(address.find('/'))).parent_path()));
  EXPECT_THAT([&] { Client(address, {.max_attempts = 2}).server_info(); },
              ThrowsMessage<Unavailable>(HasSubstr(address)));
}

}  // namespace
}  // namespace sortwire::test

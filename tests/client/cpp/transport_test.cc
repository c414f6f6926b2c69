// How the C++ client chooses transports and servers. tests/client/failures has what it does when they fail.

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <numeric>
#include <thread>

#include "tests/support/test_server.h"

namespace sortwire::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using testing::UnorderedElementsAre;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

// Each row falls to 0, so its keys are also the indices that sort it.
std::vector<uint32_t> falling(uint64_t rows, uint64_t length) {
  std::vector<uint32_t> keys(rows * length);
  for (uint64_t i = 0; i < keys.size(); ++i) keys[i] = length - 1 - i % length;
  return keys;
}

Report argsort_falling(const Client& client, std::span<const uint32_t> keys) {
  Result result = client.run(
      {.keys = {Keys::of(keys)}, .rows = Rows::of_length(keys[0] + 1), .index_type = IndexType::kU32});
  EXPECT_TRUE(std::ranges::equal(result.indices.as<uint32_t>(), keys));
  return result.report;
}

std::set<Transport> transports(const Client& client, uint64_t rows, uint64_t length) {
  return argsort_falling(client, falling(rows, length)).transports;
}

struct Server : TestServer {
  explicit Server(std::vector<std::string> flags = {}) : TestServer(on_cpu(std::move(flags))) {}

  static std::vector<std::string> on_cpu(std::vector<std::string> flags) {
    flags.insert(flags.end(), {"--devices", "cpu"});
    return flags;
  }

  const std::string& address() const { return process.address(); }
  fs::path socket() const { return address().substr(address().find('/')); }
  uint64_t buffer_bytes() const { return client.server_info().buffer_memory_in_use_bytes; }
  void send(int signal) const { kill(process.process_id(), signal); }

  // As a client on another machine finds it.
  Server& out_of_reach() {
    fs::remove(client.server_info().shared_socket);
    return *this;
  }
};

// An address whose new connections go to whichever server it was last pointed at.
class Proxy {
 public:
  explicit Proxy(const Server& server) { point_at(server); }
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy() { unlink(link_.c_str()); }

  std::string address() const { return "unix:" + link_; }
  void point_at(const Server& server) const {
    fs::remove(link_);
    fs::create_symlink(server.socket(), link_);
  }

 private:
  std::string link_ = concat("/tmp/sortwire-proxy-", getpid());
};

constexpr uint64_t kLong = 3'000'000;

TEST(TransportTest, OnTheServersMachineAllButSmallJobsUseSharedMemory) {
  const Server server;
  EXPECT_THAT(transports(server.client, 1, 1000), ElementsAre(Transport::kUnary));
  EXPECT_EQ(server.buffer_bytes(), 0);
  EXPECT_THAT(transports(server.client, 1, kLong), ElementsAre(Transport::kShared));
  EXPECT_THAT(transports(server.client, 3000, 1000), ElementsAre(Transport::kShared));
}

TEST(TransportTest, ElsewhereALongRowUsesARemoteBufferAndABatchStreams) {
  Server server;
  server.out_of_reach();
  EXPECT_THAT(transports(server.client, 3000, 1000), ElementsAre(Transport::kStream));
  EXPECT_EQ(server.buffer_bytes(), 0);
  EXPECT_THAT(transports(server.client, 1, kLong), ElementsAre(Transport::kRemote));
  EXPECT_THAT(transports(Client(server.address(), {.connections = 1}), 1, kLong),
              ElementsAre(Transport::kStream));
  EXPECT_THAT([&] { transports(Client(server.address(), {.transport = Transport::kShared}), 1, 10); },
              ThrowsMessage<InvalidArgument>(HasSubstr("--shared-socket")));
}

TEST(TransportTest, BufferIsKeptBetweenCallsAndClosedWhenIdle) {
  const Server server;
  transports(server.client, 1, kLong);
  const uint64_t kept = server.buffer_bytes();
  EXPECT_GE(kept, 8 * kLong);
  transports(server.client, 1, kLong - 1000);
  EXPECT_EQ(server.buffer_bytes(), kept);
  transports(Client(server.address()), 1, kLong);
  EXPECT_EQ(server.buffer_bytes(), kept);
  EXPECT_TRUE(eventually([&] { return server.buffer_bytes() == 0; }));
  EXPECT_THAT(transports(server.client, 1, kLong), ElementsAre(Transport::kShared));
}

TEST(TransportTest, StreamsWhenTheServerHasNoRoomForABuffer) {
  EXPECT_THAT(transports(Server({"--buffer-memory", "1MiB"}).client, 1, kLong),
              ElementsAre(Transport::kStream));

  const Server server({"--buffer-memory", "32MiB"});
  const auto held = server.client.shared_array<char>(20 * kMiB);
  EXPECT_THAT(transports(server.client, 1, kLong), ElementsAre(Transport::kStream));
  EXPECT_THROW(server.client.shared_array<char>(40 * kMiB), TooLarge);
}

TEST(TransportTest, BehindAProxyItRemembersTheMissAndStreams) {
  Server first;
  const Server second;
  const Proxy proxy(first.out_of_reach());
  const Client client(proxy.address(), {.max_attempts = 1});
  const auto connects_to_the_first = client.upload(falling(1, 10));
  const uint64_t held = first.buffer_bytes();
  proxy.point_at(second);
  EXPECT_THAT(transports(client, 1, kLong), ElementsAre(Transport::kStream));
  EXPECT_EQ(first.buffer_bytes() + second.buffer_bytes(), held);
  // A buffer would work now, if it asked for one.
  proxy.point_at(first);
  EXPECT_THAT(transports(client, 1, kLong), ElementsAre(Transport::kStream));
}

TEST(TransportTest, AnUploadFollowsItsCallsToAnotherReplica) {
  const Server first;
  const Server second;
  const Proxy proxy(first);
  const Client client(proxy.address());
  const auto prices = client.upload(std::vector{5, 70, 20, 45});
  proxy.point_at(second);
  const auto best = client.topk(std::vector{1.F, 4.F, 2.F, 3.F}, 4,
                                {.where = {Condition::of(prices, Comparison::kLess, 49.5),
                                           Condition::of(prices, Comparison::kNotIn, std::array{20, 21})}});
  EXPECT_THAT(std::vector(best.indices.begin(), best.indices.end()),
              ElementsAre(3, 0, UINT32_MAX, UINT32_MAX));
  EXPECT_EQ(second.buffer_bytes(), 4 * sizeof(int));
}

TEST(TransportTest, DeadlineEndsACallOnEveryTransport) {
  const Server server;
  for (const Transport transport :
       {Transport::kUnary, Transport::kStream, Transport::kRemote, Transport::kShared}) {
    const Client client(server.address(), {.timeout = 700ms, .transport = transport});
    // The second time it is connected, and so writes until the socket is full.
    for (int i = 0; i < 2; ++i) {
      server.send(SIGSTOP);
      EXPECT_THROW(transports(client, 1, 500'000), DeadlineExceeded) << name_of(transport);
      server.send(SIGCONT);
      transports(client, 1, 50'000);
    }
  }
  EXPECT_TRUE(eventually([&] { return server.memory_in_use() == 0; }));
}

TEST(CallOptionsTest, ADeadlineOrAStopEndsOneCallOnEveryTransport) {
  const Server server;
  for (const Transport transport :
       {Transport::kUnary, Transport::kStream, Transport::kRemote, Transport::kShared}) {
    const Client client(server.address(), {.transport = transport});
    transports(client, 1, 500'000);
    server.send(SIGSTOP);
    std::stop_source stop;
    const std::jthread canceller([&] {
      std::this_thread::sleep_for(200ms);
      stop.request_stop();
    });
    EXPECT_THROW(transports(client.with({.stop = stop.get_token()}), 1, 500'000), Cancelled)
        << name_of(transport);
    EXPECT_THROW(transports(client.with({.stop = stop.get_token()}), 500, 1000), Cancelled);
    EXPECT_THROW(transports(client.with({.deadline = std::chrono::system_clock::now() + 200ms}), 1, 500'000),
                 DeadlineExceeded);
    server.send(SIGCONT);
    transports(client, 1, 50'000);
  }
}

TEST(CallOptionsTest, HeadersThatGrpcWouldNotTakeAreRefused) {
  const Client client("unix:/nowhere");
  for (const Metadata& metadata : std::vector<Metadata>{{{"Upper", "x"}},
                                                        {{"", "x"}},
                                                        {{"grpc-timeout", "1S"}},
                                                        {{"note", "two\nlines"}},
                                                        {{"x-request-id", "a b"}}}) {
    EXPECT_THROW(client.with({.metadata = metadata}), InvalidArgument);
    EXPECT_THROW(Client("unix:/nowhere", {.metadata = metadata}), InvalidArgument);
  }
  EXPECT_NO_THROW(client.with({.metadata = {{"note-bin", "two\nlines"}}}));
}

TEST(ResidentArrayTest, SharedArraysAndTheirPartsNeedNoOtherBuffer) {
  const Server server;
  {
    const auto keys = server.client.shared_array<int32_t>(kLong);
    const auto order = server.client.shared_array<int64_t>(kLong);
    const uint64_t held = server.buffer_bytes();
    std::iota(keys.begin(), keys.end(), 0);
    server.client.argsort_into(keys, order, {.direction = Direction::kDescending});
    EXPECT_EQ(order[0], kLong - 1);
    server.client.topk_into(std::span(keys).last(kLong / 2), 2, std::span(keys).first(2),
                            std::span(order).subspan(1));
    EXPECT_THAT(std::vector(keys.begin(), keys.begin() + 3), ElementsAre(kLong - 1, kLong - 2, 2));
    EXPECT_THAT(std::vector(order.begin() + 1, order.begin() + 4),
                ElementsAre(kLong / 2 - 1, kLong / 2 - 2, kLong - 4));
    EXPECT_EQ(server.buffer_bytes(), held);
  }
  EXPECT_EQ(server.buffer_bytes(), 0);
}

TEST(ResidentArrayTest, SharedArrayIsOrdinaryMemoryOnAnotherMachine) {
  Server server;
  const auto keys = server.out_of_reach().client.shared_array<uint32_t>(3);
  EXPECT_FALSE(keys.is_resident());
  keys[0] = 2, keys[1] = 1;
  EXPECT_THAT(argsort_falling(server.client, keys).transports, ElementsAre(Transport::kUnary));
}

TEST(SeveralServersTest, ShareABatchAndTakeTurnsWithSmallJobs) {
  const Server a;
  const Server b;
  const Client client(a.address() + ", " + b.address());
  EXPECT_THAT(argsort_falling(client, falling(8000, 1000)).servers,
              UnorderedElementsAre(a.address(), b.address()));
  EXPECT_NE(argsort_falling(client, falling(1, 10)).servers, argsort_falling(client, falling(1, 10)).servers);
  const auto uploaded = client.upload(falling(1, 10));
  EXPECT_EQ(argsort_falling(client, uploaded).servers, argsort_falling(client, uploaded).servers);
}

}  // namespace
}  // namespace sortwire::test

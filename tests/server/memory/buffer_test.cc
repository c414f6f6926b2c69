#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <numeric>
#include <thread>

#include "tests/conformance/oracle.h"
#include "tests/support/settings.h"
#include "tests/support/stock_client.h"
#include "wire/tickets.h"

namespace sortwire::test {
namespace {

using testing::ElementsAre;

class Lease {
 public:
  Lease(v1::SortService::Stub& stub, const std::string& spec) : stream_(stub.OpenBuffer(&context_)) {
    terms = exchange("open { " + spec + " }").lease();
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { cancel(); }

  // Empty if the call has ended.
  v1::OpenBufferResponse exchange(const std::string& message) {
    v1::OpenBufferResponse response;
    if (stream_->Write(parse<v1::OpenBufferRequest>(message))) stream_->Read(&response);
    return response;
  }

  void cancel() { context_.TryCancel(); }
  grpc::Status close() {
    stream_->WritesDone();
    return stream_->Finish();
  }

  std::string range(uint64_t offset, uint64_t length) const {
    return concat(" { buffer_id: '", terms.buffer_id(), "' offset: ", offset, " length: ", length, " } ");
  }

  v1::BufferLease terms;

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::OpenBufferRequest, v1::OpenBufferResponse>> stream_;
};

class BufferTest : public StockClientTest {
 protected:
  using StockClientTest::StockClientTest;

  grpc::Status write(const Lease& lease, uint64_t offset, const std::string& data) {
    grpc::ClientContext context;
    v1::WriteBufferResponse response;
    const auto stream = stub.WriteBuffer(&context, &response);
    v1::WriteBufferRequest request;
    request.set_buffer_id(lease.terms.buffer_id());
    request.set_offset(offset);
    request.set_data(data);
    stream->Write(request);
    stream->WritesDone();
    return stream->Finish();
  }

  grpc::Status read(const std::string& range) {
    grpc::ClientContext context;
    const auto stream = stub.ReadBuffer(&context, parse<v1::ReadBufferRequest>("range" + range));
    bytes_read.clear();
    for (v1::ReadBufferResponse response; stream->Read(&response);) bytes_read += response.data();
    return stream->Finish();
  }

  std::string socket() const { return server.client.server_info().shared_socket; }

  static std::string keys_in(const std::string& range, const std::string& more = "") {
    return "keys { type: KEY_TYPE_U8 data { buffer" + range + "} " + more + "}";
  }

  std::string bytes_read;
};

TEST_F(BufferTest, JobReadsAndWritesOnlyTheRangesThatItNames) {
  Lease lease(stub, "size_bytes: 16");
  ASSERT_TRUE(write(lease, 1, "dcba....").ok());
  ASSERT_TRUE(top_k(keys_in(lease.range(1, 4), "destination" + lease.range(6, 10)) + "k: 2").ok());
  expect_result(result, "keys { buffer" + lease.range(6, 2) + R"(} indices { raw: '\0\0\0\0\1\0\0\0' })");
  ASSERT_TRUE(read(lease.range(0, 16)).ok());
  EXPECT_EQ(bytes_read, std::string("\0dcba.dc.\0\0\0\0\0\0\0", 16));
  EXPECT_EQ(memory_in_use(), 16);
  EXPECT_TRUE(lease.close().ok());
  EXPECT_EQ(memory_in_use(), 0);
}

TEST_F(BufferTest, StreamMixesBuffersWithChunks) {
  const Lease lease(stub, "size_bytes: 16");
  ASSERT_TRUE(write(lease, 0, "cab").ok());
  Stream call(stub);
  call.send("sort { " + keys_in(lease.range(0, 3)) +
            "values { width: 1 data { streamed_bytes: 3 } destination" + lease.range(3, 3) + "} }");
  call.send("chunk { array: ARRAY_KIND_VALUES data: '123' }");
  ASSERT_TRUE(call.finish().ok());
  EXPECT_EQ(call.replies.at(1).chunk().data(), "abc");
  ASSERT_TRUE(read(lease.range(3, 3)).ok());
  EXPECT_EQ(bytes_read, "231");
}

TEST_F(BufferTest, RangesOutsideTheBufferAreRefused) {
  const Lease lease(stub, "size_bytes: 16");
  for (const auto& [offset, length] :
       std::vector<std::pair<uint64_t, uint64_t>>{{0, 17},
                                                  {16, 1},
                                                  {17, 0},
                                                  {UINT64_MAX, 2},
                                                  {2, UINT64_MAX},
                                                  {uint64_t{1} << 63, uint64_t{1} << 63}}) {
    const std::string range = lease.range(offset, length);
    expect_status(read(range), grpc::OUT_OF_RANGE, "its buffer has 16 bytes");
    expect_status(sort(keys_in(range)), grpc::OUT_OF_RANGE, "keys[0].data.buffer is");
    expect_status(sort(keys_in(lease.range(0, 0), "destination" + range)), grpc::OUT_OF_RANGE,
                  "keys[0].destination is");
  }
  expect_status(write(lease, 15, "ab"), grpc::OUT_OF_RANGE, "2 bytes from offset 15");
  expect_status(write(lease, UINT64_MAX, "ab"), grpc::OUT_OF_RANGE, "its buffer has 16 bytes");
  expect_status(sort(keys_in(lease.range(0, 8), "destination" + lease.range(8, 7))), grpc::OUT_OF_RANGE,
                "the result takes 8 bytes");
  EXPECT_TRUE(read(lease.range(16, 0)).ok());
  EXPECT_EQ(memory_in_use(), 16);
}

TEST_F(BufferTest, BadDestinationsNameTheirCause) {
  const Lease lease(stub, "size_bytes: 64");
  const std::string keys = keys_in(lease.range(8, 4));
  const auto indices_at = [&](uint64_t offset) {
    return "outputs { indices: true indices_destination" + lease.range(offset, 16) + "}";
  };
  for (const auto& [request, cause] : std::vector<std::pair<std::string, std::string>>{
           {keys_in(lease.range(8, 4), "destination" + lease.range(8, 4)), "overlaps"},
           {keys_in(lease.range(8, 4), "destination" + lease.range(11, 4)), "overlaps keys[0].data.buffer"},
           {keys + indices_at(0), "overlaps outputs.indices_destination"},
           {keys_in(lease.range(8, 4), "destination" + lease.range(47, 4)) + indices_at(32), "overlaps"},
           {keys + "row_offsets { buffer" + lease.range(24, 16) + "}" + indices_at(32),
            "overlaps row_offsets"},
           {keys + indices_at(33), "offset is 33; expected a multiple of 4"},
           {keys + "outputs { indices_destination" + lease.range(32, 16) + "}",
            "the result has no such array"},
           {keys + "outputs { row_offsets_destination" + lease.range(32, 16) + "}",
            "the result has no such array"},
           {"keys { data { floats: [1] buffer" + lease.range(0, 4) + "} }", "has both floats and buffer"},
       }) {
    expect_status(sort(request), grpc::INVALID_ARGUMENT, cause);
  }
  // Ranges may touch, and inputs may overlap each other.
  EXPECT_TRUE(
      sort(keys_in(lease.range(8, 4), "destination" + lease.range(12, 4)) + keys + indices_at(16)).ok());
}

TEST_F(BufferTest, UnknownAndClosedBuffersAreNotFound) {
  Lease lease(stub, "size_bytes: 16");
  ASSERT_TRUE(lease.close().ok());
  for (const std::string& range : {lease.range(0, 1), std::string(" { length: 1 } ")}) {
    expect_status(read(range), grpc::NOT_FOUND, "names no buffer");
    expect_status(sort(keys_in(range)), grpc::NOT_FOUND, "keys[0].data.buffer");
  }
  expect_status(write(lease, 0, "a"), grpc::NOT_FOUND, "names no buffer");
}

TEST_F(BufferTest, BadLeasesNameTheirCause) {
  expect_status(Lease(stub, "").close(), grpc::INVALID_ARGUMENT, "size_bytes is 0");
  expect_status(Lease(stub, "size_bytes: 1 kind: 9").close(), grpc::INVALID_ARGUMENT, "open.kind is 9");
  expect_status(Lease(stub, "size_bytes: 18446744073709551615").close(), grpc::RESOURCE_EXHAUSTED,
                "--buffer-memory");
  Lease holder(stub, "size_bytes: 100000000");
  expect_status(Lease(stub, "size_bytes: 100000000").close(), grpc::UNAVAILABLE, "busy");
  holder.exchange("open { size_bytes: 1 }");
  expect_status(holder.close(), grpc::INVALID_ARGUMENT, "not a heartbeat");
  EXPECT_EQ(memory_in_use(), 0);
}

TEST_F(BufferTest, OneCallHoldsManyBuffersAndOutlastsARefusal) {
  Lease lease(stub, "size_bytes: 1");
  const std::string id = lease.exchange("add { size_bytes: 20 }").lease().buffer_id();
  EXPECT_EQ(lease.exchange("add { size_bytes: 1000000000000 }").refusal().code(), grpc::RESOURCE_EXHAUSTED);
  EXPECT_TRUE(lease.exchange("add { size_bytes: 300 }").has_lease());
  EXPECT_EQ(memory_in_use(), 321);
  EXPECT_TRUE(lease.exchange("remove: '" + id + "'").has_removed());
  EXPECT_EQ(memory_in_use(), 301);
  lease.exchange("remove: '" + id + "'");
  expect_status(lease.close(), grpc::NOT_FOUND, "remove names no buffer");
  EXPECT_EQ(memory_in_use(), 0);
}

TEST_F(BufferTest, NewBuffersHaveNothingOfEarlierOnes) {
  for (const char* kind :
       {"BUFFER_KIND_REMOTE", "BUFFER_KIND_SHARED", "BUFFER_KIND_REMOTE", "BUFFER_KIND_SHARED"}) {
    Lease lease(stub, concat("size_bytes: 3000000 kind: ", kind));
    ASSERT_TRUE(read(lease.range(0, 3'000'000)).ok());
    EXPECT_TRUE(bytes_read == std::string(3'000'000, '\0'));
    ASSERT_TRUE(write(lease, 0, std::string(3'000'000, 's')).ok());
    ASSERT_TRUE(lease.close().ok());
  }
}

TEST_F(BufferTest, JobKeepsABufferWhoseLeaseHasEnded) {
  Lease lease(stub, "size_bytes: 16");
  ASSERT_TRUE(write(lease, 0, "cab").ok());
  Stream call(stub);
  call.send("sort { " + keys_in(lease.range(0, 3)) + "values { width: 1 data { streamed_bytes: 3 } } }");
  ASSERT_TRUE(eventually([&] { return server.job_memory_in_use() > 0; }));
  lease.cancel();
  ASSERT_TRUE(eventually([&] { return !read(lease.range(0, 0)).ok(); }));
  EXPECT_EQ(server.client.server_info().buffer_memory_in_use_bytes, 16);
  call.send("chunk { array: ARRAY_KIND_VALUES data: '123' }");
  ASSERT_TRUE(call.finish().ok());
  EXPECT_EQ(call.replies.at(1).chunk().data(), "abc");
  EXPECT_TRUE(eventually([&] { return memory_in_use() == 0; }));
}

TEST_F(BufferTest, DestinationBelongsToOneJobAtATime) {
  const Lease lease(stub, "size_bytes: 16");
  Stream earlier(stub);
  earlier.send("sort { keys { type: KEY_TYPE_U8 data { streamed_bytes: 4 } destination" + lease.range(4, 4) +
               "} }");
  ASSERT_TRUE(eventually([&] { return server.job_memory_in_use() > 0; }));
  const auto sort_to = [&](uint64_t offset) {
    return sort(keys_in(lease.range(12, 4), "destination" + lease.range(offset, 4)));
  };
  for (const uint64_t offset : {1, 4, 7}) expect_status(sort_to(offset), grpc::UNAVAILABLE, "still writing");
  EXPECT_TRUE(sort_to(0).ok() && sort_to(8).ok());
  earlier.cancel();
  EXPECT_TRUE(eventually([&] { return sort_to(4).ok(); }));
}

TEST_F(BufferTest, EveryHeartbeatThatWaitsGetsItsAnswer) {
  Lease lease(stub, "size_bytes: 1");
  for (int i = 0; i < 5000; ++i) ASSERT_TRUE(lease.exchange("heartbeat {}").has_heartbeat());
}

TEST_F(BufferTest, ShutdownLeavesTimeToReadAResult) {
  const Lease lease(stub, "size_bytes: 2");
  Stream call(stub);
  call.send("sort { keys { type: KEY_TYPE_U8 data { streamed_bytes: 2 } destination" + lease.range(0, 2) +
            "} }");
  ASSERT_TRUE(eventually([&] { return server.job_memory_in_use() > 0; }));
  kill(server.process.process_id(), SIGTERM);
  ASSERT_TRUE(eventually([&] { return !Lease(stub, "size_bytes: 1").terms.has_heartbeat_interval(); }));
  call.send("chunk { array: ARRAY_KIND_KEYS data: 'ba' }");
  ASSERT_TRUE(call.finish().ok());
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  ASSERT_TRUE(read(lease.range(0, 2)).ok());
  EXPECT_EQ(bytes_read, "ab");
}

TEST_F(BufferTest, TicketIsGoodOnceForAFileThatCannotBeResized) {
  Lease lease(stub, "size_bytes: 8192 kind: BUFFER_KIND_SHARED");
  EXPECT_THROW(wire::redeem_ticket(socket(), lease.terms.buffer_id()), NotFound);
  std::vector<Descriptor> silent(200);
  for (Descriptor& connection : silent) connection = wire::connect_for_ticket(socket());
  const Descriptor file = wire::redeem_ticket(socket(), lease.terms.ticket());
  EXPECT_THROW(wire::redeem_ticket(socket(), lease.terms.ticket()), NotFound);
  EXPECT_EQ(ftruncate(file.get(), 0), -1);
  EXPECT_EQ(ftruncate(file.get(), 16384), -1);
  EXPECT_EQ(fcntl(file.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE), -1);

  const Mapping mapping(8192, MAP_SHARED, file);
  std::memcpy(mapping.bytes().data(), "cab", 3);
  ASSERT_TRUE(sort(keys_in(lease.range(0, 3), "destination" + lease.range(3, 3))).ok());
  EXPECT_STREQ(reinterpret_cast<const char*>(mapping.bytes().data()), "cababc");
  ASSERT_TRUE(lease.close().ok());
  EXPECT_STREQ(reinterpret_cast<const char*>(mapping.bytes().data()), "cababc");
}

TEST_F(BufferTest, ShutdownEndsLeasesAndLeavesSharedPagesToTheClient) {
  Lease lease(stub, "size_bytes: 1 kind: BUFFER_KIND_SHARED");
  const Mapping mapping(1, MAP_SHARED, wire::redeem_ticket(socket(), lease.terms.ticket()));
  mapping.bytes()[0] = std::byte{7};
  kill(server.process.process_id(), SIGTERM);
  ASSERT_TRUE(eventually([&] { return !lease.exchange("heartbeat {}").has_heartbeat(); }));
  EXPECT_EQ(lease.close().error_code(), grpc::UNAVAILABLE);
  EXPECT_THAT(to_blob(mapping.bytes()), ElementsAre(std::byte{7}));
}

class ShortLeaseTest : public BufferTest {
 protected:
  ShortLeaseTest() : BufferTest({"--devices", "cpu", "--lease-timeout", "1"}) {}
};

TEST_F(ShortLeaseTest, LeaseLastsAsLongAsItsHeartbeats) {
  Lease beating(stub, "size_bytes: 1");
  Lease silent(stub, "size_bytes: 2");
  EXPECT_EQ(beating.terms.heartbeat_interval().nanos(), 250'000'000);
  ASSERT_TRUE(
      eventually([&] { return beating.exchange("heartbeat {}").has_heartbeat() && memory_in_use() == 1; }));
  expect_status(silent.close(), grpc::DEADLINE_EXCEEDED, "no heartbeat");
  EXPECT_TRUE(beating.close().ok());
}

// Each kind of job reads its keys more than once, and would run out of bounds if they differed.
void sort_while_rewriting(const char* devices) {
  const TestServer server({"--devices", devices, "--device-memory", "256MiB"});
  const Client other(server.process.address());
  constexpr size_t kCount = 1 << 19;
  {
    const auto keys = server.client.shared_array<float>(kCount);
    const auto offsets = server.client.shared_array<uint64_t>(3);
    const auto out = server.client.shared_array<float>(kCount);
    ASSERT_TRUE(keys.is_resident());
    offsets[2] = kCount;
    const std::jthread vandal([&](const std::stop_token& stop) {
      for (uint64_t round = 0; !stop.stop_requested(); ++round) {
        std::ranges::fill(keys, round % 2 == 0 ? NAN : static_cast<float>(round % 3));
        std::ranges::fill(out, 1e30F);
        offsets[1] = round % 3 == 0 ? UINT64_MAX : round % kCount;
      }
    });
    const Case innocent = random_floats(1, 50'000);
    for (int i = 0; i < 20; ++i) {
      server.client.sort_into(keys, out);
      EXPECT_LT(std::ranges::max(server.client.topk(keys, 100).indices), kCount);
      try {
        EXPECT_LT(std::ranges::max(server.client.argsort(keys, {Rows::ragged(offsets)})), kCount);
      } catch (const InvalidArgument& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("row_offsets["));
      }
      EXPECT_TRUE(answer_of(innocent, other.run(request_for(innocent))).indices ==
                  expected_answer(innocent).indices);
    }
  }
  EXPECT_EQ(server.job_memory_in_use(), 0);
}

// Rounds read text and bitmaps many times, and would go on past a text's end if those differed.
TEST(RewrittenBufferTest, OfTextOrNullsHarmsOnlyItsOwnResult) {
  const TestServer server({"--devices", "cpu"});
  constexpr size_t kLongTexts = 8;
  constexpr size_t kCount = 80'000;
  const auto text = server.client.shared_array<std::byte>(kLongTexts * kMiB);
  const auto validity = server.client.shared_array<uint8_t>(kCount / 8);
  std::vector<uint64_t> offsets(kCount + 1);
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] = std::min(i, kLongTexts) * kMiB;
  const std::jthread vandal([&](const std::stop_token& stop) {
    for (uint64_t round = 0; !stop.stop_requested(); ++round) {
      validity[0] = 0xff;
      std::fill(validity.begin() + 1, validity.end(), round % 16 == 0 ? 0xff : 0);
      text[round * 4099 % text.size()] ^= std::byte{1};
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  });
  for (int i = 0; i < 60; ++i) {
    const Result result = server.client.run(
        {.keys = {{{KeyType::kText}, text, offsets, validity}}, .index_type = IndexType::kU32});
    std::vector<uint32_t> order(result.indices.as<uint32_t>().begin(), result.indices.as<uint32_t>().end());
    std::ranges::sort(order);
    ASSERT_TRUE(std::ranges::equal(order, std::views::iota(uint32_t{0}, uint32_t{kCount})));
  }
}

// The server would send as much of its own memory as the result's last offset says.
TEST_F(BufferTest, RewrittenOffsetsOfAResultDrawOutNoMoreText) {
  Lease lease(stub, "size_bytes: 16 kind: BUFFER_KIND_SHARED");
  const Mapping mapping(16, MAP_SHARED, wire::redeem_ticket(socket(), lease.terms.ticket()));
  const std::jthread vandal([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) std::ranges::fill(mapping.bytes(), std::byte{0xff});
  });
  for (int i = 0; i < 200; ++i) {
    ASSERT_TRUE(top_k("k: 1 keys { data { raw: 'aaaaaaaaz' } text_offsets { uint64s: [0, 8, 9] } "
                      "text_offsets_destination" +
                      lease.range(0, 16) + "}")
                    .ok());
    ASSERT_EQ(result.keys(0).raw(), "z");
  }
}

TEST(RewrittenBufferTest, HarmsOnlyItsOwnResult) { sort_while_rewriting("cpu"); }

using GpuRewrittenBufferTest = GpuTest;
TEST_F(GpuRewrittenBufferTest, HarmsOnlyItsOwnResult) { sort_while_rewriting("0"); }

}  // namespace
}  // namespace sortwire::test

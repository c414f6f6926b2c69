#include <grpcpp/generic/generic_stub.h>

#include <csignal>
#include <future>

#include "tests/support/stock_client.h"

namespace sortwire::test {
namespace {

using testing::HasSubstr;

class ProtocolTest : public StockClientTest {
 protected:
  // Returns the bytes of the first reply. For services whose messages are not compiled here.
  std::string call_raw(const std::string& method, const std::string& request) {
    grpc::ClientContext context;
    const grpc::Slice slice(request);
    const grpc::ByteBuffer sent(&slice, 1);
    grpc::ByteBuffer received;
    std::promise<grpc::Status> status;
    grpc::GenericStub(channel).UnaryCall(&context, method, {}, &sent, &received,
                                         [&](const grpc::Status& outcome) { status.set_value(outcome); });
    grpc::Slice reply;
    if (!status.get_future().get().ok() || !received.DumpToSingleSlice(&reply).ok()) return "failed";
    return {reply.begin(), reply.end()};
  }
};

constexpr const char* kFourBytes = "sort { keys { type: KEY_TYPE_U8 data { streamed_bytes: 4 } } }";
constexpr const char* kFourBytesOfData = "chunk { array: ARRAY_KIND_KEYS data: 'dcba' }";
constexpr const char* kHealthCheck = "/grpc.health.v1.Health/Check";
constexpr const char* kServing = "\x08\x01";

TEST_F(ProtocolTest, EachCallHasItsOwnDefaultsAndListsAreAnsweredWithLists) {
  const std::string keys = "keys { data { floats: [3, 1, 2] } }";
  ASSERT_TRUE(sort(keys).ok());
  expect_result(result, "keys { floats: [1, 2, 3] }");
  ASSERT_TRUE(argsort(keys).ok());
  expect_result(result, "indices { uint32s: [1, 2, 0] }");
  ASSERT_TRUE(top_k(keys + "k: 2").ok());
  expect_result(result, "keys { floats: [3, 2] } indices { uint32s: [0, 2] }");
}

TEST_F(ProtocolTest, GroupsAndRanksHaveTheirOwnDefaults) {
  const std::string cities = "keys { data { strings: ['Oslo', 'Lima', 'Oslo'] } } ";
  ASSERT_TRUE(group(cities).ok());
  expect_result(result, R"(keys { strings: ['Lima', 'Oslo'] } indices { uint32s: [1, 0, 2] }
      group_offsets { uint64s: [0, 1, 3] } revision: 3)");
  ASSERT_TRUE(group("keys { data { int64s: [2, 0] } } count: 2 outputs { indices: false }").ok());
  expect_result(result, "keys { int64s: [0, 1] } group_offsets { uint64s: [0, 1, 1] } revision: 3");
  ASSERT_TRUE(top_k(cities + "keys { data { floats: [1, 2, 3] } } k: 1 group_columns: 1").ok());
  expect_result(result,
                R"(keys { strings: ['Lima', 'Oslo'] } keys { floats: [2, 3] } indices { uint32s: [1, 2] }
      group_offsets { uint64s: [0, 1, 2] } revision: 3)");
  ASSERT_TRUE(rank(cities).ok());
  expect_result(result, "ranks { doubles: [2.5, 1, 2.5] } revision: 3");
  ASSERT_TRUE(rank(cities + "ties: TIES_DENSE").ok());
  expect_result(result, "ranks { int64s: [2, 1, 2] } revision: 3");

  expect_status(group(cities + "count: 2"), grpc::INVALID_ARGUMENT, "column of integers");
  expect_status(group("keys { data { int64s: 1 } } count: 1099511627776"), grpc::RESOURCE_EXHAUSTED, "");
  expect_status(top_k(cities + "k: 1 group_columns: 1"), grpc::INVALID_ARGUMENT, "group_columns is 1");
  expect_status(rank(cities + "ties: 6"), grpc::INVALID_ARGUMENT, "ties is 6");
  expect_status(rank(cities + "outputs { keys: true }"), grpc::INVALID_ARGUMENT, "no keys");
}

TEST_F(ProtocolTest, LengthsStartAndUnsortedWorkWithLists) {
  const std::string rows =
      "keys { data { floats: [3, 1, 2, 7, 9, 8] } } row_length: 3 lengths { int64s: [2, 3] } ";
  ASSERT_TRUE(argsort(rows + "outputs { index_type: INDEX_TYPE_I64 }").ok());
  expect_result(result, "indices { int64s: [1, 0, -1, 0, 2, 1] } revision: 1");
  ASSERT_TRUE(top_k(rows + "k: 2 start: 1 unsorted: true").ok());
  expect_result(result,
                "keys { floats: [1, 0, 7, 8] } indices { uint32s: [1, 4294967295, 0, 2] } revision: 1");
}

TEST_F(ProtocolTest, ConditionsTakeListsOrBytesOfTheirColumnsType) {
  const std::string table = R"(keys { data { floats: [3, 1, 2, 4] } }
      keys { data { strings: ['Oslo', 'Lima', 'Oslo', 'Rome'] } direction: DIRECTION_NONE } k: 3
      where { column: 1 comparison: COMPARISON_IN constants { strings: ['Oslo', 'Lima'] } })";
  ASSERT_TRUE(top_k(table + "where { comparison: COMPARISON_GREATER constants { int64s: 1 } }").ok());
  expect_result(result, "keys { floats: [3, 2, 0] } indices { uint32s: [0, 2, 4294967295] } revision: 3");
  ASSERT_TRUE(
      top_k(table + R"(where { comparison: COMPARISON_EQUAL constants { raw: '\0\0\0\x40' } })").ok());
  EXPECT_EQ(result.indices().uint32s(0), 2);
}

TEST_F(ProtocolTest, ABadConditionIsNamed) {
  const std::string good = "keys { data { floats: [3, 1] } } k: 1 where { comparison: COMPARISON_NOT_IN } ";
  for (const auto& [bad, cause] : std::vector<std::pair<std::string, std::string>>{
           {"where { constants { floats: 1 } }", "where[1].comparison is 0"},
           {"where { comparison: COMPARISON_LESS }", "where[1] has 0 constants"},
           {"where { column: 1 comparison: COMPARISON_IN }", "where[1].column is 1"},
           {"where { comparison: COMPARISON_IN constants { strings: 'a' } }", "where[1] compares keys[0]"},
           {"where { comparison: COMPARISON_IN constants { raw: 'abc' } }", "where[1].constants has 3 bytes"},
           {"where { comparison: COMPARISON_IN constants { streamed_bytes: 4 } }",
            "where[1].constants is in"},
           {"where { comparison: COMPARISON_IN constants { floats: 1 } constant_type: KEY_TYPE_I32 }",
            "where[1].constant_type"},
           {"keys { data { strings: ['a', 'b'] } } where { column: 1 comparison: COMPARISON_IN "
            "constants { raw: 'a' } text_offsets { uint64s: [0, 2] } }",
            "where[1].text_offsets"},
           {"keys { data { floats: [3, 1] } direction: DIRECTION_NONE }", "keys[1] has no direction"}}) {
    const grpc::Status status = top_k(good + bad);
    EXPECT_EQ(status.error_code(), grpc::INVALID_ARGUMENT) << bad;
    EXPECT_THAT(status.error_message(), HasSubstr(cause));
  }
}

TEST_F(ProtocolTest, TextIsAListOrOffsetsAndBytes) {
  ASSERT_TRUE(sort("keys { data { strings: ['b', '', 'ab'] } }").ok());
  expect_result(result, "keys { strings: ['', 'ab', 'b'] } revision: 1");
  ASSERT_TRUE(top_k("keys { data { raw: 'bzzab' } text_offsets { uint64s: [0, 1, 3, 5] } validity { raw: "
                    "'\\x05' } } k: 2")
                  .ok());
  expect_result(result,
                "keys { raw: 'bab' } indices { uint32s: [0, 2] } revision: 1 text_offsets { uint64s: [0, 1, "
                "3] } validity { raw: '\\x03' }");
  ASSERT_TRUE(sort("keys { type: KEY_TYPE_TEXT }").ok());
  expect_result(result, "keys { raw: '' } revision: 1");
}

TEST_F(ProtocolTest, StringsMayBeValues) {
  const std::string ids = "values { data { strings: ['one', '', 'three', 'four'] } } ";
  ASSERT_TRUE(top_k("keys { data { floats: [1, 4, 3, 2] } } k: 3 " + ids).ok());
  expect_result(
      result,
      "keys { floats: [4, 3, 2] } values { strings: ['', 'three', 'four'] } indices { uint32s: [1, 2, 3] }");
  ASSERT_TRUE(
      sort("keys { data { strings: ['d', 'c', 'b', 'a'] } } row_length: 2 lengths { int64s: [1, 2] } " + ids)
          .ok());
  expect_result(
      result,
      "keys { strings: ['d', '', 'a', 'b'] } values { strings: ['one', '', 'four', 'three'] } revision: 1");
}

TEST_F(ProtocolTest, Int32sAreKeysOrValues) {
  ASSERT_TRUE(sort("keys { data { int32s: [5, -7, 0] } } values { data { int32s: [-1, -2, -3] } }").ok());
  expect_result(result, "keys { int32s: [-7, 0, 5] } values { int32s: [-2, -3, -1] } revision: 2");
}

TEST_F(ProtocolTest, ListsMayComeInPiecesPackedOrNot) {
  using namespace std::string_literals;
  // One column whose data is given twice: uint32s of 3 on its own, and then of 1 and 2 packed.
  const std::string request =
      "\x0a\x13"
      "\x0a\x05\x35\3\0\0\0"s +
      "\x0a\x0a\x32\x08\1\0\0\0\2\0\0\0"s;
  v1::SortResponse response;
  ASSERT_TRUE(response.ParseFromString(call_raw("/sortwire.v1.SortService/Sort", request)));
  expect_result(response.result(), "keys { uint32s: [1, 2, 3] }");
}

TEST_F(ProtocolTest, AFieldThatTheServerDoesNotKnowIsRefusedAtAnyDepth) {
  const auto add_field = [](google::protobuf::Message& message) {
    message.GetReflection()->MutableUnknownFields(&message)->AddVarint(99, 1);
  };
  const auto good = parse<v1::TopKRequest>("keys { data { floats: 1 } } k: 1");
  std::map<std::string, v1::TopKRequest> requests = {
      {"TopKRequest", good}, {"KeyColumn", good}, {"Array", good}};
  add_field(requests["TopKRequest"]);
  add_field(*requests["KeyColumn"].mutable_keys(0));
  add_field(*requests["Array"].mutable_keys(0)->mutable_data());
  for (const auto& [type, request] : requests) {
    expect_status(call(&v1::SortService::Stub::TopK, request), grpc::INVALID_ARGUMENT,
                  "field number 99 of " + type);
    v1::StreamSortRequest header;
    *header.mutable_top_k() = request;
    Stream stream(stub);
    stream.send(header);
    expect_status(stream.finish(), grpc::INVALID_ARGUMENT, "upgrade the server");
  }
}

TEST_F(ProtocolTest, AListOfShortStringsMayFillAReply) {
  v1::SortRequest request;
  for (v1::Array& keys = *request.add_keys()->mutable_data(); keys.strings_size() < 1'000'000;)
    keys.add_strings(keys.strings_size() % 2 == 0 ? "y" : "n");
  ASSERT_TRUE(call(&v1::SortService::Stub::Sort, request).ok());
  EXPECT_EQ(result.keys(0).strings(499'999) + result.keys(0).strings(500'000), "ny");
  request.mutable_outputs()->set_indices(true);
  expect_status(call(&v1::SortService::Stub::Sort, request), grpc::RESOURCE_EXHAUSTED, "use StreamSort");
}

TEST_F(ProtocolTest, BadTextAndBitmapsNameTheirField) {
  const std::string nine = "keys { data { uint32s: [1, 2, 3, 4, 5, 6, 7, 8, 9] } ";
  for (const auto& [request, cause] : std::vector<std::pair<std::string, std::string>>{
           {"keys { data { raw: 'abc' } text_offsets { uint64s: [0, 2, 1] } }",
            "keys[0].text_offsets[2] is 1, less than"},
           {"keys { data { raw: 'abc' } text_offsets { uint64s: [0, 4] } }",
            "keys[0].text_offsets[1] is 4, past the end"},
           {"keys { data { raw: 'abc' } type: KEY_TYPE_TEXT }", "keys[0].text_offsets is empty"},
           {"keys { data { raw: 'abc' } text_offsets { floats: [0, 3] } }",
            "keys[0].text_offsets is a list of f32"},
           {"keys { data { strings: 'a' } text_offsets { uint64s: [0, 1] } }", "keys[0].text_offsets is set"},
           {"keys { data { strings: 'a' } type: KEY_TYPE_U8 }", "its data is a list of text"},
           {"keys { data { strings: 'a' } } keys { data { floats: [1, 2] } }", "keys[1] has 2 elements"},
           {"keys { data { floats: 1 } } values { data { strings: 'a' } width: 1 }", "which has no width"},
           {"keys { data { floats: 1 } } row_offsets { strings: 'a' }", "row_offsets is a list of text"},
           {nine + "validity { raw: 'a' } }", "keys[0].validity has 1 bytes"},
           {nine + "validity {} }", "keys[0].validity has 0 bytes"},
           {nine + "validity { uint32s: 1 } }", "keys[0].validity is a list"},
           {nine + "null_order: 3 }", "keys[0].null_order is 3"}}) {
    const grpc::Status status = sort(request);
    EXPECT_EQ(status.error_code(), grpc::INVALID_ARGUMENT) << request;
    EXPECT_THAT(status.error_message(), testing::HasSubstr(cause));
  }
}

TEST_F(ProtocolTest, EachColumnComesBackInItsOwnForm) {
  ASSERT_TRUE(top_k("keys { data { int64s: [5, -1, 7, 7] } direction: DIRECTION_ASCENDING } keys { data { "
                    "doubles: [0, 0, 1, 2] } }"
                    "values { data { raw: 'aabbccdd' } width: 2 } values { data { uint64s: [1, 2, 3, 4] } }"
                    "row_offsets { uint64s: [0, 2, 2, 4] } row_k { uint64s: [1, 1, 5] } outputs { "
                    "index_type: INDEX_TYPE_I64 }")
                  .ok());
  expect_result(result,
                "keys { int64s: [-1, 7, 7] } keys { doubles: [0, 2, 1] } values { raw: 'bbddcc' } values { "
                "uint64s: [2, 4, 3] }"
                "indices { int64s: [1, 1, 0] } row_offsets { uint64s: [0, 1, 1, 3] }");
}

TEST_F(ProtocolTest, EmptyListAndKOfZeroAreValid) {
  ASSERT_TRUE(sort("keys { data {} }").ok());
  expect_result(result, "keys { raw: '' }");
  ASSERT_TRUE(top_k("keys { data { floats: [1] } } k: 0").ok());
  expect_result(result, "keys {} indices {}");
}

TEST_F(ProtocolTest, BadRequestsNameTheirCause) {
  const std::string keys = "keys { data { floats: [3, 1, 2] } }";
  for (const auto& [request, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "keys is empty"},
           {"keys { data { raw: 'abcd' } }", "keys[0].type is not set"},
           {"keys { type: 99 data { raw: 'abcd' } }", "keys[0].type is 99"},
           {"keys { type: KEY_TYPE_F32 data { raw: 'abcde' } }", "keys[0].data has 5 bytes"},
           {"keys { type: KEY_TYPE_I32 data { floats: [1] } }",
            "keys[0].type is i32, but its data is a list of f32"},
           {"keys { data { floats: [1] doubles: [1] } }", "has both floats and doubles"},
           {"keys { type: KEY_TYPE_U8 data { streamed_bytes: 4 } }", "only StreamSort"},
           {"keys { data { floats: [1] } direction: 7 }", "keys[0].direction is 7"},
           {"keys { data { floats: [1] } nan_order: 7 }", "keys[0].nan_order is 7"},
           {keys + "keys { data { floats: [1] } }", "keys[1] has 1 elements; expected 3"},
           {keys + "values { data { raw: 'abc' } }", "values[0].width is 0"},
           {keys + "values { data { raw: 'abcd' } width: 2 }", "values[0] has 2 elements; expected 3"},
           {keys + "values { data { floats: [1, 2, 3] } width: 6 }", "values[0].width is 6"},
           {keys + "row_length: 2", "row_length is 2"},
           {keys + "row_length: 0", "row_length is 0"},
           {keys + "row_offsets {}", "row_offsets has 0 entries"},
           {keys + "row_offsets { raw: 'abc' }", "row_offsets has 3 bytes"},
           {keys + "row_offsets { floats: [0, 3] }", "row_offsets is a list of f32"},
           {keys + "row_offsets { int64s: [0, -1, 3] }", "row_offsets[1] is -1"},
           {keys + "row_offsets { uint64s: [1, 3] }", "row_offsets[0] is 1"},
           {keys + "row_offsets { uint64s: [0, 2, 1, 3] }",
            "row_offsets[2] is 1, less than row_offsets[1] = 2"},
           {keys + "row_offsets { uint64s: [0, 4] }", "row_offsets[1] is 4"},
           {keys + "outputs { keys: false }", "no keys or indices"},
           {keys + "outputs { index_type: 9 }", "outputs.index_type is 9"},
       }) {
    expect_status(sort(request), grpc::INVALID_ARGUMENT, cause);
  }
  expect_status(top_k(keys), grpc::INVALID_ARGUMENT, "k is not set");
  expect_status(top_k(keys + "row_k { uint64s: [1, 1] }"), grpc::INVALID_ARGUMENT, "row_k has 2 entries");
  expect_status(top_k(keys + "k: 1 lengths { int64s: [1, 1] }"), grpc::INVALID_ARGUMENT,
                "lengths has 2 entries");
  expect_status(top_k(keys + "k: 1 lengths { floats: [1] }"), grpc::INVALID_ARGUMENT,
                "lengths is a list of f32");
  expect_status(top_k(keys + "k: 1 lengths { uint64s: [9223372036854775808] }"), grpc::INVALID_ARGUMENT,
                "less than 2^63");
  EXPECT_TRUE(sort(keys).ok());
  EXPECT_EQ(memory_in_use(), 0);
}

TEST_F(ProtocolTest, BadStreamsNameTheirCause) {
  const std::string ragged =
      "sort { keys { type: KEY_TYPE_U8 data { streamed_bytes: 4 } } row_offsets { streamed_bytes: 16 } }";
  for (const auto& [messages, cause] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{}, "ended before its request"},
           {{kFourBytesOfData}, "first message is not a header"},
           {{kFourBytes, kFourBytes}, "a stream carries one job"},
           {{"sort { keys { data { floats: [1] } } }"}, "expected streamed_bytes"},
           {{kFourBytes, "chunk { array: ARRAY_KIND_KEYS data: 'abc' }"}, "ended after 3 bytes of keys[0]"},
           {{kFourBytes, kFourBytesOfData, kFourBytesOfData}, "at least 8 bytes of keys[0]"},
           {{kFourBytes, "chunk { array: ARRAY_KIND_VALUES column: 2 }"},
            "values[2], which the header does not announce"},
           {{ragged, kFourBytesOfData}, "row_offsets and row_k first"},
           {{ragged, "chunk { array: ARRAY_KIND_ROW_OFFSETS data: '0123456789abcdef' }"},
            "row_offsets[0] is"},
           {{"argsort { keys { type: KEY_TYPE_U8 data { streamed_bytes: 4294967297 } } }"},
            "too long for u32 indices"},
       }) {
    expect_status(stream(messages), grpc::INVALID_ARGUMENT, cause);
  }
  EXPECT_TRUE(stream({kFourBytes, kFourBytesOfData}).ok());
  EXPECT_EQ(memory_in_use(), 0);
}

TEST_F(ProtocolTest, ChunksMaySplitAnywhereAndInterleave) {
  Stream call(stub);
  call.send(
      "sort { keys { type: KEY_TYPE_U16 data { streamed_bytes: 4 } } values { width: 1 data { "
      "streamed_bytes: 2 } } }");
  call.send("chunk { array: ARRAY_KIND_KEYS data: 'a' }");
  call.send("chunk { array: ARRAY_KIND_VALUES data: '1' }");
  call.send("chunk { array: ARRAY_KIND_KEYS data: 'zza' }");
  call.send("chunk { array: ARRAY_KIND_VALUES data: '2' }");
  ASSERT_TRUE(call.finish().ok());
  ASSERT_EQ(call.replies.size(), 4);
  expect_result(call.replies[0].header(), "keys { streamed_bytes: 4 } values { streamed_bytes: 2 }");
  EXPECT_EQ(call.replies[1].chunk().data(), "zaaz");
  EXPECT_EQ(call.replies[2].chunk().data(), "21");
  EXPECT_THAT(call.replies[3].summary().devices(), testing::ElementsAre("cpu"));
}

// 36 rows of 1 MiB.
constexpr const char* kSeveralSlabs =
    "sort { keys { type: KEY_TYPE_U8 data { streamed_bytes: 37748736 } } row_length: 1048576 }";

v1::StreamSortRequest row_of(char key) {
  auto message = parse<v1::StreamSortRequest>("chunk { array: ARRAY_KIND_KEYS }");
  message.mutable_chunk()->mutable_data()->assign(kMiB, key);
  return message;
}

TEST_F(ProtocolTest, FirstRowsComeBackBeforeTheLastAreSent) {
  Stream call(stub);
  call.send(kSeveralSlabs);
  for (char row = 0; row < 18; ++row) call.send(row_of(row));
  expect_result(call.read().header(), "keys { streamed_bytes: 37748736 }");
  for (char row = 0; row < 18; ++row) ASSERT_TRUE(call.read().chunk().data() == row_of(row).chunk().data());
  for (char row = 18; row < 36; ++row) call.send(row_of(row));
  EXPECT_TRUE(call.finish().ok());
  EXPECT_EQ(call.replies.size(), 38);
}

TEST_F(ProtocolTest, ClientThatWritesEverythingFirstHearsOfALateMistake) {
  Stream call(stub);
  call.send(kSeveralSlabs);
  for (char row = 0; row < 100; ++row) call.send(row_of(row));
  expect_status(call.finish(), grpc::INVALID_ARGUMENT, "the header announced 37748736");
  EXPECT_TRUE(eventually([&] { return memory_in_use() == 0; }));
}

TEST_F(ProtocolTest, StreamCancelledWhileResultsLeaveFreesItsMemory) {
  Stream call(stub);
  call.send(kSeveralSlabs);
  for (char row = 0; row < 30; ++row) call.send(row_of(row));
  EXPECT_TRUE(call.read().has_header());
  call.cancel();
  EXPECT_TRUE(eventually([&] { return memory_in_use() == 0; }));
}

TEST_F(ProtocolTest, ResultTooLargeForOneReplyPointsToTheStream) {
  auto request = parse<v1::ArgsortRequest>("keys { type: KEY_TYPE_U8 }");
  std::string& keys = *request.mutable_keys(0)->mutable_data()->mutable_raw();
  keys.resize(kMiB);
  expect_status(call(&v1::SortService::Stub::Argsort, request), grpc::RESOURCE_EXHAUSTED, "use StreamSort");
  keys.resize(kMiB - 300);
  EXPECT_TRUE(call(&v1::SortService::Stub::Argsort, request).ok());
}

TEST_F(ProtocolTest, JobPastTheLimitIsRefusedAtItsHeader) {
  Stream call(stub);
  call.send("sort { keys { type: KEY_TYPE_U8 data { streamed_bytes: 1000000000000 } } }");
  expect_status(call.await_status(), grpc::RESOURCE_EXHAUSTED, "--host-memory");
  expect_status(stream({"sort { keys { type: KEY_TYPE_U8 data { streamed_bytes: 18446744073709551615 } } }"}),
                grpc::RESOURCE_EXHAUSTED, "keys[0].data.streamed_bytes is 18446744073709551615");
  std::string columns;
  for (int i = 0; i < 4097; ++i) columns += "keys {}";
  expect_status(sort(columns), grpc::RESOURCE_EXHAUSTED, "4097 columns");
}

TEST_F(ProtocolTest, ShutdownSendsNewCallsAwayAndFinishesThoseInProgress) {
  EXPECT_EQ(call_raw(kHealthCheck, ""), kServing);
  Stream in_progress(stub);
  in_progress.send(kFourBytes);
  ASSERT_TRUE(eventually([&] { return memory_in_use() > 0; }));
  kill(server.process.process_id(), SIGTERM);
  EXPECT_TRUE(eventually([&] { return sort("keys {}").error_code() == grpc::UNAVAILABLE; }));
  in_progress.send(kFourBytesOfData);
  const grpc::Status status = in_progress.finish();
  EXPECT_TRUE(status.ok()) << status.error_message();
}

TEST_F(ProtocolTest, ReflectionListsTheService) {
  const std::string list_services = "\x3a\x01*";
  EXPECT_THAT(call_raw("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", list_services),
              HasSubstr("sortwire.v1.SortService"));
}

}  // namespace
}  // namespace sortwire::test

// The hand-made framing, against protobuf's own.

#include "wire/payload.h"

#include <gtest/gtest.h>

#include <random>

#include "kernels/core/error.h"

namespace sortwire::wire {
namespace {

grpc::ByteBuffer in_slices(const std::string& bytes, size_t slice_size) {
  std::vector<grpc::Slice> slices;
  for (size_t i = 0; i < bytes.size(); i += slice_size) slices.emplace_back(bytes.substr(i, slice_size));
  return {slices.data(), slices.size()};
}

// Nothing if the bytes are refused.
std::optional<v1::StreamSortRequest> reassembled(const std::string& bytes, size_t slice_size) {
  try {
    grpc::ByteBuffer received = in_slices(bytes, slice_size);
    v1::StreamSortRequest message;
    const Payload payload(received, message);
    std::string data(payload.size(), '\0');
    payload.copy_to(reinterpret_cast<std::byte*>(data.data()));
    if (message.has_chunk()) message.mutable_chunk()->set_data(data);
    return message;
  } catch (const InvalidArgument&) {
    return std::nullopt;
  }
}

v1::StreamSortRequest chunk_of(const std::string& data) {
  v1::StreamSortRequest message;
  message.mutable_chunk()->set_array(v1::ARRAY_KIND_VALUES);
  message.mutable_chunk()->set_column(300);
  message.mutable_chunk()->set_data(data);
  return message;
}

TEST(PayloadTest, SendsWhatProtobufWouldAndThenLetsGoOfTheMemory) {
  for (const size_t size : {1, 127, 128, 16384, 1 << 21}) {
    const auto data = std::make_shared<std::string>(size, 'x');
    grpc::Slice sent;
    ASSERT_TRUE(serialize(chunk_of("").chunk(), kRequestChunkData, std::as_bytes(std::span(*data)), data)
                    .DumpToSingleSlice(&sent)
                    .ok());
    EXPECT_TRUE(std::string(sent.begin(), sent.end()) == chunk_of(*data).SerializeAsString()) << size;
    EXPECT_EQ(data.use_count(), 1);
  }
}

TEST(PayloadTest, ReadsFieldsInAnyOrderAndSlicing) {
  v1::StreamSortRequest data_first;
  data_first.mutable_chunk()->set_data("the last one wins");
  v1::StreamSortRequest rest = chunk_of("");
  const std::string bytes =
      chunk_of("overridden").SerializeAsString() + data_first.SerializeAsString() + rest.SerializeAsString();
  for (const size_t slice_size : {1, 2, 7, 1000}) {
    EXPECT_EQ(reassembled(bytes, slice_size).value_or(rest).chunk().DebugString(),
              chunk_of("the last one wins").chunk().DebugString());
  }
}

TEST(PayloadTest, SkipsUnknownFieldsOfAReplyAndRefusesThoseOfARequest) {
  v1::StreamSortResponse reply;
  reply.mutable_chunk()->set_data("data");
  // A varint, fixed widths, bytes, and a group whose own fields have the numbers of the bulk.
  for (const std::string unknown : {"\xf8\x01\x07", "\xf9\x01oooooooo", "\xfd\x01oooo", "\xfa\x01\x02no",
                                    "\xfb\x01\x12\x02\x1a\x7f\xfc\x01"}) {
    EXPECT_EQ(Payload(in_slices(reply.SerializeAsString() + unknown, 3), reply).size(), 4);
    reply.mutable_chunk()->set_data("data");
    EXPECT_FALSE(reassembled(chunk_of("data").SerializeAsString() + unknown, 3));
  }
}

TEST(PayloadTest, AgreesWithProtobufOnDamagedMessages) {
  std::mt19937 random(1);
  for (int i = 0; i < 20'000; ++i) {
    std::string bytes = chunk_of("some data").SerializeAsString();
    bytes[random() % bytes.size()] = static_cast<char>(random());
    if (i % 4 == 0) bytes.resize(random() % bytes.size());
    v1::StreamSortRequest expected;
    const auto actual = reassembled(bytes, 1 + i % 20);
    const bool is_parsed = expected.ParseFromString(bytes);
    const size_t size = expected.ByteSizeLong();
    expected.DiscardUnknownFields();
    ASSERT_EQ(actual.has_value(), is_parsed && size == expected.ByteSizeLong())
        << testing::PrintToString(bytes);
    EXPECT_EQ(actual.value_or(expected).DebugString(), expected.DebugString());
  }
}

}  // namespace
}  // namespace sortwire::wire

// Messages that are mostly bulk data. Protobuf would copy the bulk twice at each end, and can take forty
// times a message's size to parse it. Here the sender lends its memory to gRPC, and the receiver copies once,
// from gRPC's slices to where the bytes belong. What travels is an ordinary message, so the other end may be
// a stock one.
#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/support/byte_buffer.h>

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sortwire/v1/service.pb.h"
#include "wire/limits.h"

namespace sortwire::wire {

// The numbers of the fields that lead to the bulk, outermost first.
using FieldPath = std::span<const int>;

inline constexpr std::array<int, 2> kRequestChunkData = {v1::StreamSortRequest::kChunkFieldNumber,
                                                         v1::Chunk::kDataFieldNumber};
inline constexpr std::array<int, 2> kResponseChunkData = {v1::StreamSortResponse::kChunkFieldNumber,
                                                          v1::Chunk::kDataFieldNumber};
inline constexpr std::array<int, 1> kWriteBufferData = {v1::WriteBufferRequest::kDataFieldNumber};
inline constexpr std::array<int, 1> kReadBufferData = {v1::ReadBufferResponse::kDataFieldNumber};

// Keeps lent memory alive. gRPC holds a reference for as long as it may read. With none, it gets a copy.
using Lender = std::shared_ptr<const void>;

grpc::ByteBuffer serialize(const google::protobuf::MessageLite& message);

// `innermost` is the message that the bulk is a field of, without it.
grpc::ByteBuffer serialize(const google::protobuf::MessageLite& innermost, FieldPath path,
                           std::span<const std::byte> bulk, Lender lender);

// What comes before the `size` bytes of a string, a packed list or a message.
std::string field_opening(int field, size_t size);

// The bulk of a received message: its `data` field, if it has one, and the data of its Arrays.
class Payload {
 public:
  // Where the message has the data of one Array.
  using Places = std::vector<uint64_t>;
  // It is told the field and the size of each raw array, list of numbers or string. It returns where to copy
  // it, or null.
  using Visitor = std::function<std::byte*(int field, size_t size)>;

  // Parses all other fields into `rest`. Throws InvalidArgument if the bytes are no such message. One of
  // sortwire's requests must also have no unknown fields, and at most `max_columns` columns.
  Payload(const grpc::ByteBuffer& received, google::protobuf::Message& rest,
          uint64_t max_columns = kMostColumns);

  // gRPC's buffers cannot be moved, only copied or swapped.
  Payload(Payload&& other) noexcept : begin_(other.begin_), size_(other.size_) { bytes_.Swap(&other.bytes_); }

  // These three are for the `data` field. The last fills the target from an offset in it.
  size_t size() const { return size_; }
  void copy_to(std::byte* target) const { copy_to({target, size_}, 0); }
  void copy_to(std::span<std::byte> target, size_t offset) const;

  // The array is one of `rest`, whose `uint64s` hold these in place of its data.
  static Places places_of(const v1::Array& array) { return {array.uint64s().begin(), array.uint64s().end()}; }
  void visit(const Places& places, const Visitor& visitor) const;

 private:
  class Skimmer;

  // Reading it changes nothing, but gRPC's reader does not say so.
  mutable grpc::ByteBuffer bytes_;
  size_t begin_ = 0;
  size_t size_ = 0;
};

// The message must have no bulk.
template <typename Message>
Message parse(const grpc::ByteBuffer& received) {
  Message message;
  const Payload none(received, message);
  return message;
}

}  // namespace sortwire::wire

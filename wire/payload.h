// Messages whose bulk is one `bytes` field. Protobuf would copy that field twice at each end. Here the sender
// lends its memory to gRPC, and the receiver copies once, from gRPC's slices to where the bytes belong. What
// travels is an ordinary message, so the other end may be a stock one.
#pragma once

#include <google/protobuf/message_lite.h>
#include <grpcpp/support/byte_buffer.h>

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "sortwire/v1/service.pb.h"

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

// Throws InvalidArgument if the bytes are no such message.
void parse(grpc::ByteBuffer& received, google::protobuf::MessageLite& message);

// `innermost` is the message that the bulk is a field of, without it.
grpc::ByteBuffer serialize(const google::protobuf::MessageLite& innermost, FieldPath path,
                           std::span<const std::byte> bulk, Lender lender);

// The bulk of a received message.
class Payload {
 public:
  // Parses all other fields into `outermost`, and throws as parse() does.
  Payload(grpc::ByteBuffer& received, FieldPath path, google::protobuf::MessageLite& outermost);

  size_t size() const { return size_; }
  void copy_to(std::byte* target) const { copy_to({target, size_}, 0); }
  // Fills the target from this offset in the bulk.
  void copy_to(std::span<std::byte> target, size_t offset) const;

 private:
  std::string without_bulk(google::protobuf::io::CodedInputStream& input, FieldPath path);

  std::vector<grpc::Slice> slices_;
  size_t begin_ = 0;
  size_t size_ = 0;
};

}  // namespace sortwire::wire

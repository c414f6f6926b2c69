#include "wire/payload.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <tuple>
#include <utility>

#include "kernels/core/error.h"

namespace sortwire::wire {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;
using google::protobuf::io::StringOutputStream;

// A tag is a field's number, and one of these in its low three bits.
enum WireType : uint32_t { kVarint, kFixed64, kDelimited, kGroupStart, kGroupEnd, kFixed32 };

uint32_t tag_of(int field) { return field << 3 | kDelimited; }

// What comes before a field's `size` bytes.
std::string field_opening(int field, size_t size) {
  std::array<uint8_t, 16> bytes{};
  uint8_t* end = CodedOutputStream::WriteTagToArray(tag_of(field), bytes.data());
  return {bytes.data(), CodedOutputStream::WriteVarint64ToArray(size, end)};
}

void require(bool is_well_formed) {
  if (!is_well_formed)
    throw InvalidArgument("a message cannot be parsed; expected one of this call's own type");
}

// Returns by how much the field changes the depth within groups. The parser checks the rest later.
int copy_field(uint32_t tag, CodedInputStream& input, CodedOutputStream& output) {
  const uint32_t type = tag & 7;
  require(tag != 0);
  output.WriteTag(tag);
  uint64_t number = 0;
  if (type == kVarint || type == kDelimited) {
    require(input.ReadVarint64(&number));
    output.WriteVarint64(number);
  }
  const uint64_t size = type == kDelimited ? number : 8 * (type == kFixed64) + 4 * (type == kFixed32);
  std::string bytes;
  require(std::cmp_less_equal(size, input.BytesUntilLimit()) &&
          input.ReadString(&bytes, static_cast<int>(size)));
  output.WriteString(bytes);
  return (type == kGroupStart) - (type == kGroupEnd);
}

}  // namespace

grpc::ByteBuffer serialize(const google::protobuf::MessageLite& message) {
  const grpc::Slice slice(message.ByteSizeLong());
  std::ignore = message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  return {&slice, 1};
}

grpc::ByteBuffer serialize(const google::protobuf::MessageLite& innermost, FieldPath path,
                           std::span<const std::byte> bulk, Lender lender) {
  std::string head = innermost.SerializeAsString() + field_opening(path.back(), bulk.size());
  for (size_t i = path.size() - 1; i-- > 0;)
    head.insert(0, field_opening(path[i], head.size() + bulk.size()));
  const auto give_back = [](void* reference) { delete static_cast<Lender*>(reference); };
  auto* const bytes = const_cast<std::byte*>(bulk.data());
  const std::array slices = {
      grpc::Slice(head), lender ? grpc::Slice(bytes, bulk.size(), give_back, new Lender(std::move(lender)))
                                : grpc::Slice(bytes, bulk.size())};
  return {slices.data(), slices.size()};
}

void parse(grpc::ByteBuffer& received, google::protobuf::MessageLite& message) {
  require(received.Valid());
  grpc::ProtoBufferReader reader(&received);
  require(message.ParseFromZeroCopyStream(&reader));
}

Payload::Payload(grpc::ByteBuffer& received, FieldPath path, google::protobuf::MessageLite& outermost) {
  require(received.Dump(&slices_).ok());
  grpc::ProtoBufferReader reader(&received);
  CodedInputStream input(&reader);
  std::ignore = input.PushLimit(static_cast<int>(received.Length()));
  require(outermost.ParseFromString(without_bulk(input, path)));
}

// Reads up to the input's limit.
std::string Payload::without_bulk(CodedInputStream& input, FieldPath path) {
  std::string rest;
  {
    StringOutputStream stream(&rest);
    CodedOutputStream output(&stream);
    for (int depth = 0; input.BytesUntilLimit() > 0;) {
      if (const uint32_t tag = input.ReadTag(); depth != 0 || tag != tag_of(path.front())) {
        depth += copy_field(tag, input, output);
        continue;
      }
      int size = 0;
      require(input.ReadVarintSizeAsInt(&size) && size <= input.BytesUntilLimit());
      if (path.size() == 1) {
        begin_ = input.CurrentPosition();
        size_ = size;
        require(input.Skip(size));
      } else {
        const CodedInputStream::Limit outer = input.PushLimit(size);
        const std::string inner = without_bulk(input, path.subspan(1));
        input.PopLimit(outer);
        output.WriteString(field_opening(path.front(), inner.size()) + inner);
      }
    }
  }
  return rest;
}

void Payload::copy_to(std::span<std::byte> target, size_t offset) const {
  const size_t begin = begin_ + offset;
  size_t position = 0;
  for (const grpc::Slice& slice : slices_) {
    const size_t from = std::max(position, begin);
    const size_t to = std::min(position + slice.size(), begin + target.size());
    if (from < to) std::memcpy(&target[from - begin], slice.begin() + (from - position), to - from);
    position += slice.size();
  }
}

}  // namespace sortwire::wire

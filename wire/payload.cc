#include "wire/payload.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <tuple>
#include <utility>

#include "kernels/core/error.h"

namespace sortwire::wire {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;
using google::protobuf::io::StringOutputStream;
using Format = google::protobuf::internal::WireFormatLite;

void require(bool is_well_formed) {
  if (!is_well_formed)
    throw InvalidArgument("a message cannot be parsed; expected one of this call's own type");
}

struct Reader {
  grpc::ProtoBufferReader slices;
  CodedInputStream input{&slices};

  Reader(grpc::ByteBuffer& bytes, size_t begin, size_t size) : slices(&bytes) {
    require(input.Skip(static_cast<int>(begin)));
    std::ignore = input.PushLimit(static_cast<int>(size));
  }
};

// Returns null unless the type has a field that this tag can open.
const FieldDescriptor* field_of(uint32_t tag, const Descriptor& type) {
  const FieldDescriptor* field = type.FindFieldByNumber(Format::GetTagFieldNumber(tag));
  if (field == nullptr) return nullptr;
  const Format::WireType given = Format::GetTagWireType(tag);
  const bool is_packed = field->is_packable() && given == Format::WIRETYPE_LENGTH_DELIMITED;
  const bool fits = given == Format::WireTypeForFieldType(static_cast<Format::FieldType>(field->type()));
  return is_packed || fits ? field : nullptr;
}

bool is_bulk(const FieldDescriptor& field) {
  return field.type() == FieldDescriptor::TYPE_BYTES ||
         (field.is_repeated() && field.containing_type() == v1::Array::descriptor());
}

// Returns the size of a field that is not a varint, and leaves the input at its first byte.
int read_size(uint32_t tag, CodedInputStream& input) {
  const Format::WireType type = Format::GetTagWireType(tag);
  int size = type == Format::WIRETYPE_FIXED64 ? 8 : 4;
  if (type == Format::WIRETYPE_LENGTH_DELIMITED) require(input.ReadVarintSizeAsInt(&size));
  require(size >= 0 && size <= input.BytesUntilLimit());
  return size;
}

}  // namespace

std::string field_opening(int field, size_t size) {
  std::array<uint8_t, 16> bytes{};
  uint8_t* end = Format::WriteTagToArray(field, Format::WIRETYPE_LENGTH_DELIMITED, bytes.data());
  return {bytes.data(), CodedOutputStream::WriteVarint64ToArray(size, end)};
}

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

// Copies a message without its bulk, and counts what parsing the copy would allocate.
class Payload::Skimmer {
 public:
  Skimmer(Payload& payload, const Descriptor& type, uint64_t max_columns)
      : payload_(payload),
        reader_(payload.bytes_, 0, payload.bytes_.Length()),
        is_request_(type.file()->package() == v1::Array::descriptor()->file()->package() &&
                    std::string_view(type.name().data(), type.name().size()).ends_with("Request")),
        max_columns_(is_request_ ? max_columns : UINT32_MAX),
        type_(type) {}

  std::string run() {
    std::string copy = skim(type_);
    check_column_count(column_count_, max_columns_);
    return copy;
  }

 private:
  // A column has ten messages at most, unless the sender repeats them.
  static constexpr uint64_t kMostMessagesInColumn = 12;

  // Reads up to the input's limit.
  std::string skim(const Descriptor& type) {
    CodedInputStream& input = reader_.input;
    const uint64_t begin = input.CurrentPosition();
    bool has_bulk = false;
    std::string copy;
    {
      StringOutputStream stream(&copy);
      CodedOutputStream output(&stream);
      while (input.BytesUntilLimit() > 0) {
        const uint32_t tag = input.ReadTag();
        const FieldDescriptor* field = field_of(tag, type);
        if (field == nullptr) {
          skip_unknown(tag, type);
        } else if (is_bulk(*field)) {
          skip_bulk(tag, type);
          has_bulk = true;
        } else if (field->message_type() != nullptr) {
          output.WriteString(skim_inner(*field, read_size(tag, input)));
        } else {
          require(Format::SkipField(&input, tag, &output));
        }
      }
      if (has_bulk && &type == v1::Array::descriptor())
        Format::WriteFixed64(v1::Array::kUint64SFieldNumber, begin << 32 | input.CurrentPosition(), &output);
    }
    return copy;
  }

  std::string skim_inner(const FieldDescriptor& field, int size) {
    // Columns past the limit are only counted, for the refusal to say how many there are.
    if (field.is_repeated() && ++column_count_ > max_columns_) {
      require(reader_.input.Skip(size));
      return {};
    }
    if (++message_count_ > kMostMessagesInColumn * (max_columns_ + 1))
      throw InvalidArgument("the request repeats its fields too often; expected each of them once");
    const CodedInputStream::Limit outer = reader_.input.PushLimit(size);
    const std::string inner = skim(*field.message_type());
    reader_.input.PopLimit(outer);
    return field_opening(field.number(), inner.size()) + inner;
  }

  void skip_bulk(uint32_t tag, const Descriptor& type) {
    const int size = read_size(tag, reader_.input);
    if (&type != v1::Array::descriptor()) {
      payload_.begin_ = reader_.input.CurrentPosition();
      payload_.size_ = size;
    }
    require(reader_.input.Skip(size));
  }

  // A server that ignored a field would answer another question than the one that was asked.
  void skip_unknown(uint32_t tag, const Descriptor& type) {
    require(Format::SkipField(&reader_.input, tag));
    if (!is_request_) return;
    const int number = Format::GetTagFieldNumber(tag);
    require(type.FindFieldByNumber(number) == nullptr);
    throw InvalidArgument("this server does not know field number ", number, " of ", type.name(),
                          "; upgrade the server, or leave the field out");
  }

  Payload& payload_;
  Reader reader_;
  const bool is_request_;
  const uint64_t max_columns_;
  const Descriptor& type_;
  uint64_t column_count_ = 0;
  uint64_t message_count_ = 0;
};

Payload::Payload(const grpc::ByteBuffer& received, google::protobuf::Message& rest, uint64_t max_columns)
    : bytes_(received) {
  require(bytes_.Valid());
  require(rest.ParseFromString(Skimmer(*this, *rest.GetDescriptor(), max_columns).run()));
}

void Payload::copy_to(std::span<std::byte> target, size_t offset) const {
  if (target.empty()) return;
  Reader reader(bytes_, begin_ + offset, target.size());
  require(reader.input.ReadRaw(target.data(), static_cast<int>(target.size())));
}

void Payload::visit(const Places& places, const Visitor& visitor) const {
  for (const uint64_t place : places) {
    const uint64_t begin = place >> 32;
    Reader reader(bytes_, begin, static_cast<uint32_t>(place) - begin);
    CodedInputStream& input = reader.input;
    while (const uint32_t tag = input.ReadTag()) {
      const FieldDescriptor* field = field_of(tag, *v1::Array::descriptor());
      if (field == nullptr || !is_bulk(*field)) {
        require(Format::SkipField(&input, tag));
        continue;
      }
      const int size = read_size(tag, input);
      std::byte* target = visitor(field->number(), size);
      require(target == nullptr ? input.Skip(size) : input.ReadRaw(target, size));
    }
  }
}

}  // namespace sortwire::wire

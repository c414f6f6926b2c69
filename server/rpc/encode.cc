#include "server/rpc/encode.h"

#include <google/protobuf/util/time_util.h>

#include <string>

#include "wire/fields.h"
#include "wire/limits.h"

namespace sortwire::server {
namespace {

void set_range(const HostArray& array, v1::Array& message) {
  v1::BufferRange& range = *message.mutable_buffer();
  range.set_buffer_id(array.buffer->id());
  range.set_offset(array.memory.data() - array.buffer->bytes().data());
  range.set_length(array.memory.size());
}

std::optional<KeyType> list_type_of(ArrayId id, const DecodedRequest& request, bool has_list) {
  if (id.is_column()) return request.inputs.at({id.kind, id.column}).list_type();
  if (!has_list || id.kind == ArrayKind::kValidity) return std::nullopt;
  if (id.holds_counts() || id == kGroupOffsets) return KeyType::kU64;
  const bool is_narrow = request.shape.index_type == IndexType::kU32;
  if (request.shape.ties == Ties::kAverage) return is_narrow ? KeyType::kF32 : KeyType::kF64;
  return is_narrow ? KeyType::kU32 : KeyType::kI64;
}

// A list of strings needs none.
bool is_implied_offsets(ArrayId id, const DecodedRequest& request) {
  return id.kind == ArrayKind::kTextOffsets && !request.inputs.contains({id.kind, id.column});
}

[[noreturn]] void refuse_reply() {
  throw TooLarge("the result is too large for one reply of ", format_bytes(wire::kMaxMessageBytes),
                 "; use StreamSort");
}

// Writes a Result. Protobuf would need forty bytes for each string of a list, and would copy the rest twice.
class ResultWriter {
 public:
  explicit ResultWriter(uint64_t expected_bytes) { bytes_.reserve(expected_bytes); }

  void add_range(const HostArray& array) {
    v1::Array message;
    set_range(array, message);
    open(array, message.ByteSizeLong());
    bytes_ += message.SerializeAsString();
  }

  // A packed list of fixed-width numbers is laid out as raw bytes are.
  void add_numbers(const HostArray& array, const Form& form) {
    const size_t size = array.memory.size();
    const std::string opening = size == 0 ? "" : wire::field_opening(form.field, size);
    open(array, opening.size() + size);
    bytes_.append(opening).append(reinterpret_cast<const char*>(array.memory.data()), size);
  }

  void add_strings(ArrayId id, uint64_t count, const std::byte* text, const auto& substring_at) {
    const auto opening_of = [](Substring part) {
      return wire::field_opening(v1::Array::kStringsFieldNumber, part.size);
    };
    uint64_t size = 0;
    for (uint64_t i = 0; i < count; ++i) size += opening_of(substring_at(i)).size() + substring_at(i).size;
    open(id, size);
    for (uint64_t i = 0; i < count; ++i) {
      const Substring part = substring_at(i);
      bytes_.append(opening_of(part)).append(reinterpret_cast<const char*>(text) + part.begin, part.size);
    }
  }

  std::string take() { return std::move(bytes_); }

 private:
  // Earlier columns that lack such an array get an empty one.
  void open(ArrayId id, uint64_t size) {
    const int field = wire::result_field_number(id.kind);
    for (uint32_t& count = counts_[field]; count++ < id.column;) bytes_ += wire::field_opening(field, 0);
    bytes_ += wire::field_opening(field, size);
    if (bytes_.size() + size > wire::kMaxMessageBytes) refuse_reply();
  }

  std::string bytes_;
  std::map<int, uint32_t> counts_;
};

uint64_t known_reply_bytes(const AdmittedJob& job, const DecodedRequest& request) {
  uint64_t total = 0;
  for (const HostArray& array : job.results()) {
    const bool is_text = array.is_column() && (request.shape.is_text(array.number(request.shape)) ||
                                               request.inputs.at({array.kind, array.column}).has_strings());
    if (array.buffer == nullptr && !is_text && !array.may_shrink && !is_implied_offsets(array, request))
      total += array.bytes();
  }
  return total;
}

std::string encode_result(const AdmittedJob& job, const DecodedRequest& request, const ValueTexts& texts) {
  ResultWriter writer(known_reply_bytes(job, request) + kKiB);
  const bool has_list = request.has_list();
  // A text column's offsets come just before its bytes.
  std::span<const uint64_t> offsets;
  for (const HostArray& array : job.results()) {
    const std::optional<KeyType> list_type = list_type_of(array, request, has_list);
    if (is_implied_offsets(array, request)) {
      offsets = {reinterpret_cast<const uint64_t*>(array.memory.data()), array.count};
    } else if (array.buffer != nullptr) {
      writer.add_range(array);
    } else if (list_type != KeyType::kText) {
      writer.add_numbers(array, form_of(list_type));
    } else if (array.kind == ArrayKind::kKeys) {
      writer.add_strings(array, offsets.size() - 1, array.memory.data(), [&](uint64_t i) {
        return Substring{static_cast<uint32_t>(offsets[i]),
                         static_cast<uint32_t>(offsets[i + 1] - offsets[i])};
      });
    } else {
      const auto* substrings = reinterpret_cast<const Substring*>(array.memory.data());
      writer.add_strings(array, array.count, texts.at(array.column).data(),
                         [&](uint64_t i) { return substrings[i]; });
    }
  }
  v1::Result rest;
  rest.set_revision(std::max(request.has_list_of(KeyType::kI32) ? 2U : 0U, job.shape().revision()));
  return std::move(writer.take().append(rest.SerializeAsString()));
}

}  // namespace

void check_reply_size(const AdmittedJob& job, const DecodedRequest& request) {
  if (!wire::fits_one_message(known_reply_bytes(job, request), job.shape())) refuse_reply();
}

// All the replies have the same fields.
grpc::ByteBuffer encode_reply(const AdmittedJob& job, const DecodedRequest& request, const ValueTexts& texts,
                              const Report& report) {
  v1::SortResponse rest;
  encode_report(report, *rest.mutable_report());
  const auto result = std::make_shared<std::string>(encode_result(job, request, texts));
  static constexpr std::array<int, 1> kPath = {v1::SortResponse::kResultFieldNumber};
  grpc::ByteBuffer reply = wire::serialize(rest, kPath, std::as_bytes(std::span(*result)), result);
  if (reply.Length() > wire::kMaxMessageBytes) refuse_reply();
  return reply;
}

void encode_streamed_result(const AdmittedJob& job, v1::Result& header, wire::ChunkWriter& chunks) {
  header.set_revision(job.shape().revision());
  for (const HostArray& array : job.results()) {
    v1::Array& message = wire::result_field(header, array);
    if (array.buffer != nullptr) {
      set_range(array, message);
      continue;
    }
    message.set_streamed_bytes(array.bytes());
    chunks.add(array, array.memory.data());
  }
}

void encode_report(const Report& report, v1::Report& message) {
  const auto duration = [](Report::Duration time) {
    return google::protobuf::util::TimeUtil::NanosecondsToDuration(time.count());
  };
  for (const std::string& device : report.devices) message.add_devices(device);
  for (const std::string& kernel : report.kernels.names()) message.add_kernels(kernel);
  *message.mutable_queue_time() = duration(report.queue_time);
  *message.mutable_upload_time() = duration(report.upload_time);
  *message.mutable_kernel_time() = duration(report.kernel_time);
  *message.mutable_download_time() = duration(report.download_time);
  message.set_cache_hit_bytes(report.cache_hit_bytes);
  message.set_cache_held_bytes(report.cache_held_bytes);
}

}  // namespace sortwire::server

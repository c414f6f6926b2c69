#include "server/rpc/encode.h"

#include <google/protobuf/util/time_util.h>

#include "wire/fields.h"
#include "wire/limits.h"

namespace sortwire::server {
namespace {

// Calls function(array, message) for each array of the result that the reply itself must carry. The others'
// messages say where they are.
void for_each_array(const AdmittedJob& job, v1::Result& result, const auto& function) {
  result.set_revision(job.shape().revision());
  for (const HostArray& array : job.written_results()) {
    v1::Array& message = wire::result_field(result, array);
    if (array.buffer == nullptr) {
      function(array, message);
      continue;
    }
    v1::BufferRange& range = *message.mutable_buffer();
    range.set_buffer_id(array.buffer->id());
    range.set_offset(array.memory.data() - array.buffer->bytes().data());
    range.set_length(array.memory.size());
  }
}

std::optional<KeyType> list_type_of(ArrayId id, const DecodedRequest& request) {
  if (id.is_column()) return request.inputs.at({id.kind, id.column}).list_type;
  if (!request.has_list() || id.kind == ArrayKind::kValidity) return std::nullopt;
  if (id.holds_counts()) return KeyType::kU64;
  return request.shape.index_type == IndexType::kU32 ? KeyType::kU32 : KeyType::kI64;
}

template <typename T>
void fill(google::protobuf::RepeatedField<T>* list, std::span<const std::byte> bytes) {
  const auto* values = reinterpret_cast<const T*>(bytes.data());
  list->Add(values, values + bytes.size() / sizeof(T));
}

}  // namespace

void check_reply_size(const AdmittedJob& job) {
  uint64_t total = 0;
  for (const HostArray& array : job.written_results()) total += array.buffer == nullptr ? array.bytes() : 0;
  if (!wire::fits_one_message(total, job.shape())) {
    throw TooLarge("the result would take ", total, " bytes, too many for one reply of ",
                   format_bytes(wire::kMaxMessageBytes), "; use StreamSort");
  }
}

void encode_result(const AdmittedJob& job, const DecodedRequest& request, v1::Result& result) {
  // Of a list of strings. They come just before its bytes.
  std::span<const uint64_t> offsets;
  for_each_array(job, result, [&](const HostArray& source, v1::Array& array) {
    const std::span bytes = source.memory;
    if (source.kind == ArrayKind::kTextOffsets &&
        request.inputs.at({source.kind, source.column}).list_type == KeyType::kText) {
      offsets = {reinterpret_cast<const uint64_t*>(bytes.data()), source.count};
      return result.mutable_text_offsets()->RemoveLast();
    }
    const std::optional<KeyType> list_type = list_type_of(source, request);
    if (!list_type) array.set_raw(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    for (size_t i = 1; list_type == KeyType::kText && i < offsets.size(); ++i)
      array.add_strings(reinterpret_cast<const char*>(bytes.data()) + offsets[i - 1],
                        offsets[i] - offsets[i - 1]);
    if (list_type == KeyType::kF32) fill(array.mutable_floats(), bytes);
    if (list_type == KeyType::kF64) fill(array.mutable_doubles(), bytes);
    if (list_type == KeyType::kI64) fill(array.mutable_int64s(), bytes);
    if (list_type == KeyType::kU64) fill(array.mutable_uint64s(), bytes);
    if (list_type == KeyType::kU32) fill(array.mutable_uint32s(), bytes);
  });
}

void encode_streamed_result(const AdmittedJob& job, v1::Result& header, wire::ChunkWriter& chunks) {
  for_each_array(job, header, [&](const HostArray& array, v1::Array& message) {
    message.set_streamed_bytes(array.bytes());
    chunks.add(array, array.memory.data());
  });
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
}

}  // namespace sortwire::server

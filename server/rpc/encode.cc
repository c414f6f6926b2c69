#include "server/rpc/encode.h"

#include <google/protobuf/util/time_util.h>

namespace sortwire::server {
namespace {

// Calls function(id, bytes, message) for each array of the result that the reply itself must carry, in the
// order that a stream sends them. The others' messages say where they are.
template <typename Function>
void for_each_array(const AdmittedJob& job, v1::Result& result, const Function& function) {
  const auto visit = [&](wire::ArrayId id, const HostArray& array, v1::Array& message) {
    if (array.buffer() == nullptr) return function(id, array.bytes(), message);
    v1::BufferRange& range = *message.mutable_buffer();
    range.set_buffer_id(array.buffer()->id());
    range.set_offset(array.bytes().data() - array.buffer()->bytes().data());
    range.set_length(array.bytes().size());
  };
  const JobShape& shape = job.shape();
  if (shape.has_result_offsets())
    visit(wire::kRowOffsets, job.result_offsets(), *result.mutable_row_offsets());
  for (size_t i = 0; i < shape.column_count(); ++i) {
    if (!shape.returns(i)) continue;
    visit(wire::ArrayId::of_column(shape, i), job.result(i),
          shape.is_key(i) ? *result.add_keys() : *result.add_values());
  }
  if (shape.index_type) visit(wire::kIndices, job.indices(), *result.mutable_indices());
}

std::optional<KeyType> list_type_of(wire::ArrayId id, const DecodedRequest& request) {
  if (id.kind == v1::ARRAY_KIND_KEYS) return request.columns[id.column].list_type;
  if (id.kind == v1::ARRAY_KIND_VALUES)
    return request.columns[request.shape.keys.size() + id.column].list_type;
  if (!request.has_list()) return std::nullopt;
  if (id.kind == v1::ARRAY_KIND_ROW_OFFSETS) return KeyType::kU64;
  return request.shape.index_type == IndexType::kU32 ? KeyType::kU32 : KeyType::kI64;
}

template <typename T>
void fill(google::protobuf::RepeatedField<T>* list, std::span<const std::byte> bytes) {
  const auto* values = reinterpret_cast<const T*>(bytes.data());
  list->Add(values, values + bytes.size() / sizeof(T));
}

}  // namespace

uint64_t reply_bytes(const AdmittedJob& job) {
  uint64_t total = 0;
  v1::Result unused;
  for_each_array(job, unused,
                 [&](wire::ArrayId, std::span<const std::byte> bytes, v1::Array&) { total += bytes.size(); });
  return total;
}

void encode_result(const AdmittedJob& job, const DecodedRequest& request, v1::Result& result) {
  for_each_array(job, result, [&](wire::ArrayId id, std::span<const std::byte> bytes, v1::Array& array) {
    const std::optional<KeyType> list_type = list_type_of(id, request);
    if (!list_type) array.set_raw(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    if (list_type == KeyType::kF32) fill(array.mutable_floats(), bytes);
    if (list_type == KeyType::kF64) fill(array.mutable_doubles(), bytes);
    if (list_type == KeyType::kI64) fill(array.mutable_int64s(), bytes);
    if (list_type == KeyType::kU64) fill(array.mutable_uint64s(), bytes);
    if (list_type == KeyType::kU32) fill(array.mutable_uint32s(), bytes);
  });
}

void encode_streamed_result(const AdmittedJob& job, v1::Result& header, wire::ChunkWriter& chunks) {
  for_each_array(job, header, [&](wire::ArrayId id, std::span<const std::byte> bytes, v1::Array& array) {
    array.set_streamed_bytes(bytes.size());
    chunks.add(id, bytes, id.width(job.shape()));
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

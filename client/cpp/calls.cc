#include "client/cpp/calls.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <functional>

#include "proto/chunks.h"
#include "proto/limits.h"
#include "proto/status.h"

namespace sortwire::client {
namespace {

// These move an array's bytes to or from its message: at once in a unary call, later in a stream.
using PutArray = std::function<void(wire::ArrayId, std::span<const std::byte>, v1::Array&)>;
using TakeArray = std::function<Bytes(wire::ArrayId, const v1::Array&)>;

bool is_top_k(const Request& request) { return request.k || request.row_k; }

// Sort with explicit outputs covers argsort too.
template <typename Message>
void encode(const Request& request, const PutArray& put, Message& message) {
  if (request.rows.length && request.rows.offsets)
    throw InvalidArgument("rows has both a length and offsets; expected one");
  if (request.rows.length) message.set_row_length(*request.rows.length);
  if (request.rows.offsets)
    put({v1::ARRAY_KIND_ROW_OFFSETS}, std::as_bytes(*request.rows.offsets), *message.mutable_row_offsets());
  if constexpr (std::same_as<Message, v1::TopKRequest>) {
    if (request.k && request.row_k) throw InvalidArgument("the request has both k and row_k; expected one");
    if (request.k) message.set_k(*request.k);
    if (request.row_k) put({v1::ARRAY_KIND_ROW_K}, std::as_bytes(*request.row_k), *message.mutable_row_k());
  }
  for (uint32_t i = 0; i < request.keys.size(); ++i) {
    const auto& [order, bytes] = request.keys[i];
    v1::KeyColumn& column = *message.add_keys();
    column.set_type(static_cast<v1::KeyType>(order.type));
    column.set_direction(order.direction == Direction::kAscending ? v1::DIRECTION_ASCENDING
                                                                  : v1::DIRECTION_DESCENDING);
    column.set_nan_order(order.nans == NanOrder::kLast ? v1::NAN_ORDER_LAST : v1::NAN_ORDER_GREATEST);
    put({v1::ARRAY_KIND_KEYS, i}, bytes, *column.mutable_data());
  }
  for (uint32_t i = 0; i < request.values.size(); ++i) {
    v1::ValueColumn& column = *message.add_values();
    column.set_width(request.values[i].width);
    put({v1::ARRAY_KIND_VALUES, i}, request.values[i].bytes, *column.mutable_data());
  }
  v1::Outputs& outputs = *message.mutable_outputs();
  outputs.set_keys(request.returns_keys);
  outputs.set_indices(request.index_type.has_value());
  outputs.set_index_type(request.index_type == IndexType::kI64 ? v1::INDEX_TYPE_I64 : v1::INDEX_TYPE_U32);
}

Result decode(const v1::Result& message, const TakeArray& take) {
  Result result;
  for (const v1::Array& keys : message.keys()) {
    result.keys.push_back(take({v1::ARRAY_KIND_KEYS, static_cast<uint32_t>(result.keys.size())}, keys));
  }
  for (const v1::Array& values : message.values()) {
    result.values.push_back(
        take({v1::ARRAY_KIND_VALUES, static_cast<uint32_t>(result.values.size())}, values));
  }
  result.indices = take({v1::ARRAY_KIND_INDICES}, message.indices());
  result.row_offsets = Array<uint64_t>(take({v1::ARRAY_KIND_ROW_OFFSETS}, message.row_offsets()));
  return result;
}

Report decode(const v1::Report& message) {
  const auto duration = [](const google::protobuf::Duration& time) {
    return std::chrono::nanoseconds(google::protobuf::util::TimeUtil::DurationToNanoseconds(time));
  };
  return {{message.devices().begin(), message.devices().end()},
          {message.kernels().begin(), message.kernels().end()},
          duration(message.queue_time()),
          duration(message.upload_time()),
          duration(message.kernel_time()),
          duration(message.download_time())};
}

template <typename Message, typename Response>
Result call_method(grpc::Status (v1::SortService::Stub::*method)(grpc::ClientContext*, const Message&,
                                                                 Response*),
                   v1::SortService::Stub& stub, grpc::ClientContext& context, const Request& request) {
  const auto put = [](wire::ArrayId, std::span<const std::byte> bytes, v1::Array& array) {
    array.mutable_raw()->assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  const auto take = [](wire::ArrayId, const v1::Array& array) {
    Bytes bytes(array.raw().size());
    std::ranges::copy(std::as_bytes(std::span(array.raw())), bytes.begin());
    return bytes;
  };
  Message message;
  encode(request, put, message);
  Response response;
  wire::throw_unless_ok((stub.*method)(&context, message, &response));
  Result result = decode(response.result(), take);
  result.report = decode(response.report());
  return result;
}

using Stream = grpc::ClientReaderWriter<v1::StreamSortRequest, v1::StreamSortResponse>;

// Stops early if the server has ended the call; its status says why.
void send(Stream& stream, v1::StreamSortRequest header, wire::ChunkWriter& chunks) {
  v1::StreamSortRequest message = std::move(header);
  while (stream.Write(message) && !chunks.is_done()) chunks.fill_next(*message.mutable_chunk());
  stream.WritesDone();
}

Result receive(Stream& stream) {
  wire::ChunkReader chunks;
  const auto take = [&](wire::ArrayId id, const v1::Array& array) {
    Bytes bytes(array.streamed_bytes());
    chunks.expect(id, bytes);
    return bytes;
  };
  Result result;
  bool has_summary = false;
  for (v1::StreamSortResponse message; stream.Read(&message);) {
    if (message.has_header()) result = decode(message.header(), take);
    if (message.has_chunk()) chunks.accept(message.chunk());
    if (message.has_summary()) result.report = decode(message.summary());
    has_summary |= message.has_summary();
  }
  wire::throw_unless_ok(stream.Finish());
  chunks.check_complete();
  if (!has_summary) throw Error("the server ended the stream without a result");
  return result;
}

}  // namespace

// Sizes that disagree make this a guess, and the server refuses them over either call.
bool fits_unary_call(const Request& request) {
  if (request.keys.empty() || !is_key_type(static_cast<int>(request.keys[0].order.type))) return true;
  const uint64_t elements = request.keys[0].bytes.size() / width_of(request.keys[0].order.type);
  uint64_t rows = request.rows.length ? elements / std::max<uint64_t>(*request.rows.length, 1) : 1;
  if (request.rows.offsets) rows = request.rows.offsets->size();
  if (request.row_k) rows = request.row_k->size();
  JobShape shape{.rows = RowShape::ragged(rows, elements, elements),
                 .k = request.k,
                 .returns_keys = request.returns_keys,
                 .index_type = request.index_type};
  for (const Keys& keys : request.keys) shape.keys.push_back(keys.order);
  for (const Values& values : request.values) shape.value_widths.push_back(values.width);

  const uint64_t offsets = request.rows.offsets || request.row_k ? 2 * (rows + 1) * sizeof(uint64_t) : 0;
  const uint64_t data = std::max(checked_multiply(elements, shape.input_width()),
                                 checked_multiply(shape.max_result_count(), shape.result_width()));
  return wire::fits_one_message(checked_add(data, offsets), shape.column_count());
}

Result call_unary(v1::SortService::Stub& stub, grpc::ClientContext& context, const Request& request) {
  if (is_top_k(request)) return call_method(&v1::SortService::Stub::TopK, stub, context, request);
  return call_method(&v1::SortService::Stub::Sort, stub, context, request);
}

Result call_stream(v1::SortService::Stub& stub, grpc::ClientContext& context, const Request& request) {
  wire::ChunkWriter chunks;
  const auto put = [&](wire::ArrayId id, std::span<const std::byte> bytes, v1::Array& array) {
    array.set_streamed_bytes(bytes.size());
    chunks.add(id, bytes);
  };
  v1::StreamSortRequest header;
  is_top_k(request) ? encode(request, put, *header.mutable_top_k())
                    : encode(request, put, *header.mutable_sort());
  const std::unique_ptr<Stream> stream = stub.StreamSort(&context);
  send(*stream, std::move(header), chunks);
  return receive(*stream);
}

}  // namespace sortwire::client

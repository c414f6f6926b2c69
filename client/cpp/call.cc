#include "client/cpp/call.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "wire/fields.h"
#include "wire/limits.h"

namespace sortwire::client {
namespace {

uint64_t bytes_without_range(const auto& arrays) {
  uint64_t total = 0;
  for (const auto& array : arrays) total += array.range ? 0 : array.bytes.size();
  return total;
}

Report decode(const v1::Report& message, Transport transport) {
  const auto duration = [](const google::protobuf::Duration& time) {
    return std::chrono::nanoseconds(google::protobuf::util::TimeUtil::DurationToNanoseconds(time));
  };
  return {.transports = {transport},
          .devices = {message.devices().begin(), message.devices().end()},
          .kernels = {message.kernels().begin(), message.kernels().end()},
          .queue_time = duration(message.queue_time()),
          .upload_time = duration(message.upload_time()),
          .kernel_time = duration(message.kernel_time()),
          .download_time = duration(message.download_time()),
          .cache_hit_bytes = message.cache_hit_bytes(),
          .cache_held_bytes = message.cache_held_bytes()};
}

void encode_order(const KeyOrder& order, v1::KeyColumn& column) {
  constexpr std::array kDirections = {v1::DIRECTION_ASCENDING, v1::DIRECTION_DESCENDING, v1::DIRECTION_NONE};
  column.set_type(static_cast<v1::KeyType>(order.type));
  column.set_direction(kDirections.at(static_cast<size_t>(order.direction)));
  column.set_nan_order(order.nans == NanOrder::kLast ? v1::NAN_ORDER_LAST : v1::NAN_ORDER_GREATEST);
  if (order.nulls == NullOrder::kFirst) column.set_null_order(v1::NULL_ORDER_FIRST);
}

void encode_where(const Where& where, v1::TopKRequest& request) {
  for (const auto& [column, comparison, constants] : where.conditions) {
    v1::Condition& message = *request.add_where();
    message.set_column(column);
    message.set_comparison(static_cast<v1::Comparison>(comparison));
    message.set_constant_type(static_cast<v1::KeyType>(constants.type));
    message.mutable_constants()->mutable_raw()->assign(reinterpret_cast<const char*>(constants.bytes.data()),
                                                       constants.bytes.size());
    for (const uint64_t offset : constants.text_offsets) message.mutable_text_offsets()->add_uint64s(offset);
  }
}

}  // namespace

Call::Call(const HostJob& job)
    : job_(job),
      shape_(job.shape),
      returned_offsets_(shape_.has_result_offsets() ? shape_.rows.count + 1 : 0) {
  for (const JobArray& array : arrays_of(shape_, job.result_count())) {
    if (array == kSizes) continue;
    const std::span bytes = array == kResultOffsets ? std::as_writable_bytes(std::span(returned_offsets_))
                                                    : std::span(job.start_of(array), array.bytes());
    array.is_result ? outputs.push_back({array, bytes}) : inputs.push_back({array, bytes});
  }
}

uint64_t Call::travelling_bytes() const { return bytes_without_range(inputs) + bytes_without_range(outputs); }

uint64_t Call::bytes_for_buffer() const {
  uint64_t total = bytes_without_range(inputs);
  for (const auto& output : outputs) total += output.suits_buffer() ? output.bytes.size() : 0;
  return total;
}

void Call::note_sizes() const {
  if (!shape_.reports_sizes()) return;
  const std::span offsets = outputs.front().bytes;
  const uint64_t groups = std::max<uint64_t>(offsets.size() / sizeof(uint64_t), 1) - 1;
  if (offsets.empty() || job_.group_offsets[groups] > shape_.rows.length)
    throw Error("the server returned group_offsets that do not suit the keys");
  *job_.sizes = {groups, job_.group_offsets[groups]};
}

bool Call::fits_unary() const {
  return wire::fits_one_message(std::max(bytes_without_range(inputs), bytes_without_range(outputs)), shape_);
}

// Sort with explicit outputs covers argsort too. put(array, field) is called for each input that travels.
template <typename Message, typename Put>
void Call::encode(Message& message, const Put& put) const {
  if constexpr (wire::HasRows<Message>) {
    if (!shape_.rows.is_ragged) message.set_row_length(shape_.rows.length);
  }
  if constexpr (wire::HasValues<Message>) {
    for (const uint64_t width : shape_.value_widths) message.add_values()->set_width(width);
  }
  if constexpr (std::same_as<Message, v1::GroupRequest>) {
    if (shape_.groups.count) message.set_count(*shape_.groups.count);
  }
  if constexpr (std::same_as<Message, v1::RankRequest>)
    message.set_ties(static_cast<v1::Ties>(shape_.ties.value_or(Ties::kAverage)));
  if constexpr (std::same_as<Message, v1::TopKRequest>) {
    const Selection& selection = shape_.selection;
    if (selection.k && !selection.has_row_k) message.set_k(*selection.k);
    message.set_start(selection.start);
    message.set_group_columns(shape_.groups.columns);
    message.set_unsorted(selection.is_unsorted);
    if (shape_.where) encode_where(*shape_.where, message);
  }
  for (const KeyOrder& order : shape_.keys) encode_order(order, *message.add_keys());
  v1::Outputs& wanted = *message.mutable_outputs();
  wanted.set_keys(shape_.returns_keys);
  wanted.set_indices(shape_.index_type.has_value());
  wanted.set_index_type(shape_.index_type == IndexType::kI64 ? v1::INDEX_TYPE_I64 : v1::INDEX_TYPE_U32);
  for (const auto& input : inputs) {
    v1::Array& field = wire::input_field(message, input.array);
    input.range ? field.mutable_buffer()->CopyFrom(*input.range) : put(input, field);
  }
  for (const auto& output : outputs) {
    if (output.range) wire::destination_field(message, output.array) = *output.range;
  }
}

void Call::accept_header(v1::Result& result) {
  // An older server ignores the fields that it does not know, and answers another question.
  if (result.revision() < shape_.revision())
    throw Error("the server is too old for this call, and would give a wrong answer; upgrade it");
  for (auto& [array, bytes, range] : outputs) {
    if (!array.may_shrink && (array.kind != ArrayKind::kKeys || !shape_.is_text(array.column))) continue;
    const v1::Array& field = wire::result_field(result, array);
    const uint64_t size = field.raw().size() + field.streamed_bytes() + field.buffer().length();
    array.count = std::min(array.count, size / array.width);
    bytes = bytes.first(array.bytes());
  }
}

template <typename Message, typename Response>
Report Call::send_unary(Connection::Method<Message, Response> method, const Connection& connection,
                        const CallContext& context, std::chrono::microseconds busy_time) {
  Message message;
  encode(message, [](const auto& input, v1::Array& field) {
    field.mutable_raw()->assign(reinterpret_cast<const char*>(input.bytes.data()), input.bytes.size());
  });
  Response response = connection.call(method, message, context, busy_time);
  accept_header(*response.mutable_result());
  for (const auto& [array, bytes, range] : outputs) {
    if (range) continue;
    const std::string& raw = wire::result_field(*response.mutable_result(), array).raw();
    if (raw.size() != bytes.size())
      throw Error("the server returned ", raw.size(), " bytes of ", array.name(), "; expected ",
                  bytes.size());
    std::ranges::copy(std::as_bytes(std::span(raw)), bytes.begin());
  }
  return decode(response.report(), Transport::kUnary);
}

Report Call::send_unary(const Connection& connection, const CallContext& context,
                        std::chrono::microseconds busy_time) {
  const auto send = [&](auto method) { return send_unary(method, connection, context, busy_time); };
  if (shape_.selection.k) return send(&Connection::Stub::AsyncTopK);
  if (shape_.has_groups()) return send(&Connection::Stub::AsyncGroup);
  return shape_.ties ? send(&Connection::Stub::AsyncRank) : send(&Connection::Stub::AsyncSort);
}

Report Call::send_stream(const Connection& connection, const CallContext& context) {
  wire::ChunkWriter writer(wire::kRequestChunkData);
  const auto put = [&](const auto& input, v1::Array& field) {
    field.set_streamed_bytes(input.bytes.size());
    writer.add(input.array, input.bytes.data());
  };
  v1::StreamSortRequest header;
  shape_.selection.k    ? encode(*header.mutable_top_k(), put)
  : shape_.has_groups() ? encode(*header.mutable_group(), put)
  : shape_.ties         ? encode(*header.mutable_rank(), put)
                        : encode(*header.mutable_sort(), put);
  wire::ChunkReader reader;
  const auto expect_outputs = [&] {
    for (const auto& [array, bytes, range] : outputs) {
      if (!range) reader.expect(array, bytes.data());
    }
  };

  bool has_sent_header = false;
  bool has_header = false;
  std::optional<Report> report;
  const auto send = [&](const wire::Lender& lender) {
    return std::exchange(has_sent_header, true) ? writer.next(lender) : wire::serialize(header);
  };
  const auto receive = [&](grpc::ByteBuffer& received) {
    v1::StreamSortResponse message;
    const wire::Payload data(received, message);
    if (message.has_header()) {
      accept_header(*message.mutable_header());
      expect_outputs();
    }
    has_header = has_header || message.has_header();
    if (message.has_chunk()) reader.accept(message.chunk(), data);
    if (message.has_summary()) report = decode(message.summary(), Transport::kStream);
  };
  connection.exchange("StreamSort", context, send, receive);
  reader.check_complete();
  if (!has_header || !report) throw Error("the server ended the stream without a result");
  return *report;
}

}  // namespace sortwire::client

#include "server/rpc/decode.h"

#include <algorithm>
#include <bit>
#include <string>

#include "kernels/core/overlap.h"
#include "kernels/core/set_grouping.h"
#include "kernels/core/set_where.h"
#include "server/rpc/decode_where.h"
#include "wire/fields.h"

namespace sortwire::server {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are used as they arrive");

BufferRange decode_range(const v1::BufferRange& range, std::string name, Sources sources) {
  return sources.buffers.find(range.buffer_id(), range.offset(), range.length(), std::move(name));
}

struct InputArray {
  uint64_t size;
  std::optional<KeyType> list_type;
};

InputArray decode_array(const v1::Array& array, ArrayId id, Sources sources, DecodedRequest& decoded) {
  const std::string name = id.name() + (id.is_column() ? ".data" : "");
  const InlineArray& data = decoded.inputs[id] = InlineArray(sources.payload, array, name);
  InputArray input{data.bytes(), data.list_type()};
  const char* field_in_use = data.form() == nullptr ? nullptr : data.form()->name;
  const auto use = [&](const char* field) {
    if (field_in_use != nullptr)
      throw InvalidArgument(name, " has both ", field_in_use, " and ", field, "; expected one");
    field_in_use = field;
  };
  if (field_in_use != nullptr && sources.delivery == Delivery::kStreamed) {
    throw InvalidArgument(name, " has ", field_in_use,
                          " in a stream's header; expected streamed_bytes, and the data in chunks");
  }
  if (array.streamed_bytes() != 0) {
    // No machine has this much memory, and below it the sums of a job's sizes are far from overflowing.
    if (constexpr uint64_t kMost = uint64_t{1} << 50; array.streamed_bytes() > kMost)
      throw TooLarge(name, ".streamed_bytes is ", array.streamed_bytes(), "; the limit is ", kMost);
    if (sources.delivery != Delivery::kStreamed)
      throw InvalidArgument(name, " has streamed_bytes, which only StreamSort takes");
    use("streamed_bytes");
    input.size = array.streamed_bytes();
  }
  if (array.has_buffer()) {
    use("buffer");
    input.size = (decoded.buffers[id] = decode_range(array.buffer(), name + ".buffer", sources)).bytes.size();
  }
  return input;
}

uint64_t decode_counts(const v1::Array& array, ArrayId id, Sources sources, DecodedRequest& decoded) {
  const InputArray input = decode_array(array, id, sources, decoded);
  const std::string name = id.name();
  if (input.list_type && input.list_type != KeyType::kU64 && input.list_type != KeyType::kI64) {
    throw InvalidArgument(name, " is a list of ", name_of(*input.list_type), "; expected uint64s or int64s");
  }
  return count_elements(input.size, sizeof(uint64_t), name);
}

KeyType decode_type(v1::KeyType type, const InputArray& data, const std::string& name) {
  if (type == v1::KEY_TYPE_UNSPECIFIED) {
    // An empty list looks like no data at all, and then any type will do.
    if (data.list_type || data.size == 0) return data.list_type.value_or(KeyType::kU8);
    throw InvalidArgument(name, ".type is not set; keys that are not a list need one, such as KEY_TYPE_F32");
  }
  if (!is_key_type(type))
    throw InvalidArgument(name, ".type is ", type, "; expected KEY_TYPE_I8 (1) to KEY_TYPE_TEXT (15)");
  const auto decoded = static_cast<KeyType>(type);
  if (data.list_type && *data.list_type != decoded) {
    throw InvalidArgument(name, ".type is ", name_of(decoded), ", but its data is a list of ",
                          name_of(*data.list_type), "; leave the type out, or send raw bytes");
  }
  return decoded;
}

KeyOrder decode_order(const v1::KeyColumn& column, const InputArray& data, Direction fallback,
                      const std::string& name) {
  if (!v1::Direction_IsValid(column.direction())) {
    throw InvalidArgument(name, ".direction is ", column.direction(),
                          "; expected DIRECTION_ASCENDING, DIRECTION_DESCENDING or DIRECTION_NONE");
  }
  if (!v1::NanOrder_IsValid(column.nan_order())) {
    throw InvalidArgument(name, ".nan_order is ", column.nan_order(),
                          "; expected NAN_ORDER_LAST or NAN_ORDER_GREATEST");
  }
  if (!v1::NullOrder_IsValid(column.null_order())) {
    throw InvalidArgument(name, ".null_order is ", column.null_order(),
                          "; expected NULL_ORDER_LAST or NULL_ORDER_FIRST");
  }
  const bool is_text = column.type() == v1::KEY_TYPE_UNSPECIFIED && column.has_text_offsets();
  KeyOrder order{decode_type(is_text ? v1::KEY_TYPE_TEXT : column.type(), data, name), fallback};
  if (column.null_order() == v1::NULL_ORDER_FIRST) order.nulls = NullOrder::kFirst;
  if (column.direction() == v1::DIRECTION_ASCENDING) order.direction = Direction::kAscending;
  if (column.direction() == v1::DIRECTION_DESCENDING) order.direction = Direction::kDescending;
  if (column.direction() == v1::DIRECTION_NONE) order.direction = Direction::kNone;
  if (column.nan_order() == v1::NAN_ORDER_GREATEST) order.nans = NanOrder::kGreatest;
  return order;
}

uint64_t decode_width(uint64_t width, const InputArray& data, const std::string& name) {
  const uint64_t unit = data.list_type ? width_of(*data.list_type) : 1;
  if (width == 0 && (data.list_type || data.size == 0)) return unit;
  if (width == 0)
    throw InvalidArgument(name, ".width is 0; values that are not a list need their size in bytes");
  if (width % unit != 0)
    throw InvalidArgument(name, ".width is ", width, "; expected a multiple of its list's ", unit, " bytes");
  return width;
}

uint64_t decode_values(const v1::ValueColumn& column, ArrayId id, Sources sources, DecodedRequest& decoded) {
  const std::string name = id.name();
  const InputArray data = decode_array(column.data(), id, sources, decoded);
  uint64_t& width = decoded.shape.value_widths[id.column];
  if (data.list_type != KeyType::kText) {
    width = decode_width(column.width(), data, name);
    return count_elements(data.size, width, name + ".data");
  }
  if (column.width() != 0 || column.has_destination())
    throw InvalidArgument(name,
                          " is a list of strings, which has no width and no destination; leave those out");
  width = sizeof(Substring);
  return decoded.inputs[id].string_count();
}

uint64_t decode_keys(const v1::KeyColumn& column, ArrayId id, Direction direction, Sources sources,
                     DecodedRequest& decoded) {
  const std::string name = id.name();
  const InputArray data = decode_array(column.data(), id, sources, decoded);
  const KeyType type = (decoded.shape.keys[id.column] = decode_order(column, data, direction, name)).type;
  if (column.has_text_offsets() && (type != KeyType::kText || data.list_type))
    throw InvalidArgument(name, ".text_offsets is set, but only text that is not a list has those");
  if (type != KeyType::kText) return count_elements(data.size, width_of(type), name + ".data");
  decoded.shape.extent_of(id.column).text_bytes = data.size;
  const ArrayId offsets{ArrayKind::kTextOffsets, id.column};
  if (column.has_text_offsets() ||
      (!data.list_type && (data.size != 0 || sources.delivery == Delivery::kStreamed)))
    return count_texts(decode_counts(column.text_offsets(), offsets, sources, decoded), id.column);
  if (column.has_destination() || column.has_text_offsets_destination())
    throw InvalidArgument(name,
                          " is a list of strings, which has no destination; send raw bytes and text_offsets");
  return decoded.inputs[id].string_count();
}

void decode_validity(const v1::KeyColumn& column, uint32_t number, Sources sources, DecodedRequest& decoded) {
  const ArrayId id{ArrayKind::kValidity, number};
  const InputArray bitmap = decode_array(column.validity(), id, sources, decoded);
  if (bitmap.list_type) throw InvalidArgument(id.name(), " is a list; expected raw bytes");
  set_validity_bytes(decoded.shape, number, bitmap.size);
}

template <typename Request>
Direction default_direction(const Request& request, uint32_t column) {
  if constexpr (std::same_as<Request, v1::TopKRequest>) {
    if (column >= request.group_columns()) return Direction::kDescending;
  }
  return Direction::kAscending;
}

// Returns the number of elements in each column.
template <typename Request>
uint64_t decode_columns(const Request& request, Sources sources, DecodedRequest& decoded) {
  if (request.keys().empty()) throw InvalidArgument("keys is empty; expected at least one key column");
  decoded.shape.keys.resize(request.keys().size());
  uint64_t element_count = 0;
  for (ArrayId id{ArrayKind::kKeys}; const v1::KeyColumn& column : request.keys()) {
    const uint64_t count = decode_keys(column, id, default_direction(request, id.column), sources, decoded);
    if (id.column == 0) element_count = count;
    check_element_count(count, element_count, id.name());
    ++id.column;
  }
  if constexpr (wire::HasValues<Request>) {
    decoded.shape.value_widths.resize(request.values().size());
    for (ArrayId id{ArrayKind::kValues}; const v1::ValueColumn& column : request.values()) {
      check_element_count(decode_values(column, id, sources, decoded), element_count, id.name());
      ++id.column;
    }
  }
  return element_count;
}

template <typename Request>
RowShape decode_rows(const Request& request, uint64_t element_count, Sources sources,
                     DecodedRequest& decoded) {
  if (request.has_row_offsets()) {
    const uint64_t entries = decode_counts(request.row_offsets(), kRowOffsets, sources, decoded);
    if (entries < (element_count == 0 ? 1 : 2)) {
      throw InvalidArgument("row_offsets has ", entries, " entries; expected rows + 1, from 0 to ",
                            element_count);
    }
    return RowShape::ragged(entries - 1, element_count, element_count);
  }
  return request.has_row_length() ? RowShape::dividing(element_count, request.row_length())
                                  : RowShape::equal(1, element_count);
}

template <typename Request>
void decode_outputs(const v1::Outputs& outputs, JobShape& shape) {
  if (!v1::IndexType_IsValid(outputs.index_type())) {
    throw InvalidArgument("outputs.index_type is ", outputs.index_type(),
                          "; expected INDEX_TYPE_U32 or INDEX_TYPE_I64");
  }
  constexpr bool kRanksKeys = std::same_as<Request, v1::RankRequest>;
  shape.returns_keys =
      outputs.has_keys() ? outputs.keys() : !std::same_as<Request, v1::ArgsortRequest> && !kRanksKeys;
  if (outputs.has_indices() ? outputs.indices() : !std::same_as<Request, v1::SortRequest>) {
    const bool is_wide =
        kRanksKeys ? outputs.index_type() != v1::INDEX_TYPE_U32 : outputs.index_type() == v1::INDEX_TYPE_I64;
    shape.index_type = is_wide ? IndexType::kI64 : IndexType::kU32;
  }
}

template <typename Request>
void decode_grouping(const Request& request, JobShape& shape) {
  Grouping groups;
  std::optional<Ties> ties;
  if constexpr (std::same_as<Request, v1::TopKRequest>) groups.columns = request.group_columns();
  if constexpr (std::same_as<Request, v1::GroupRequest>) {
    groups.columns = shape.keys.size();
    if (request.has_count()) groups.count = request.count();
  }
  if constexpr (std::same_as<Request, v1::RankRequest>)
    ties = request.ties() == v1::TIES_UNSPECIFIED ? Ties::kAverage : ties_of(request.ties(), Ties::kOrdinal);
  set_grouping(shape, groups, ties);
}

template <typename Request>
void decode_selection(const Request& request, Sources sources, DecodedRequest& decoded) {
  Selection selection;
  uint64_t row_k_count = 0;
  std::vector<Where::Condition> conditions;
  if constexpr (std::same_as<Request, v1::TopKRequest>) {
    if (!request.has_k() && !request.has_row_k())
      throw InvalidArgument("k is not set; expected k, or row_k with one for each row");
    selection = {
        .start = request.start(), .is_unsorted = request.unsorted(), .has_row_k = request.has_row_k()};
    if (request.has_k()) selection.k = request.k();
    if (request.has_row_k()) row_k_count = decode_counts(request.row_k(), kRowK, sources, decoded);
    conditions = decode_where(request, decoded.shape, sources.payload);
  }
  if constexpr (wire::HasRows<Request>) {
    selection.has_lengths = request.has_lengths();
    set_selection(decoded.shape, selection, row_k_count,
                  selection.has_lengths ? decode_counts(request.lengths(), kLengths, sources, decoded) : 0);
  }
  set_where(decoded.shape, std::move(conditions));
}

void decode_destinations(const auto& request, const JobShape& shape, Sources sources, JobBuffers& buffers) {
  const std::vector<JobArray> arrays = arrays_of(shape);
  auto array = arrays.begin();
  wire::for_each_destination(request, [&](ArrayId id, const v1::BufferRange& range, const std::string& name) {
    array = std::find(array, arrays.end(), id);
    if (array == arrays.end()) throw InvalidArgument(name, " is set, but the result has no such array");
    if (range.offset() % array->alignment() != 0)
      throw InvalidArgument(name, ".offset is ", range.offset(), "; expected a multiple of ",
                            array->alignment());
    buffers[id] = decode_range(range, name, sources);
  });
  OverlapCheck check;
  for (const auto& [id, range] : buffers) check.add(range.bytes, range.name, id.is_result);
  check.run();
}

}  // namespace

template <typename Request>
DecodedRequest decode(const Request& request, Sources sources) {
  DecodedRequest decoded;
  const uint64_t element_count = decode_columns(request, sources, decoded);
  JobShape& shape = decoded.shape;
  shape.rows = RowShape::equal(1, element_count);
  if constexpr (wire::HasRows<Request>) shape.rows = decode_rows(request, element_count, sources, decoded);
  for (int i = 0; i < request.keys_size(); ++i) {
    if (request.keys(i).has_validity()) decode_validity(request.keys(i), i, sources, decoded);
  }
  decode_selection(request, sources, decoded);
  decode_outputs<Request>(request.outputs(), shape);
  decode_grouping(request, shape);
  if (shape.result_width() == 0 && !shape.has_groups())
    throw InvalidArgument("outputs asks for no keys or indices, and there are no values");
  if (!shape.rows.is_ragged) check_index_type(shape);
  decode_destinations(request, shape, sources, decoded.buffers);
  return decoded;
}

template DecodedRequest decode(const v1::SortRequest&, Sources);
template DecodedRequest decode(const v1::ArgsortRequest&, Sources);
template DecodedRequest decode(const v1::TopKRequest&, Sources);
template DecodedRequest decode(const v1::GroupRequest&, Sources);
template DecodedRequest decode(const v1::RankRequest&, Sources);

bool DecodedRequest::has_list() const {
  return std::ranges::any_of(inputs, [](const auto& entry) { return entry.second.list_type().has_value(); });
}

bool DecodedRequest::has_list_of(KeyType type) const {
  return std::ranges::any_of(inputs, [&](const auto& entry) { return entry.second.list_type() == type; });
}

}  // namespace sortwire::server

#include "server/rpc/decode.h"

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>

#include "kernels/core/overlap.h"
#include "wire/chunks.h"
#include "wire/limits.h"

namespace sortwire::server {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are used as they arrive");

// How the three requests differ, apart from k.
struct Defaults {
  Direction direction;
  bool returns_keys;
  bool returns_indices;
};

BufferRange decode_range(const v1::BufferRange& range, std::string name, Sources sources) {
  return sources.buffers.find(range.buffer_id(), range.offset(), range.length(), std::move(name));
}

// Sets `range` if the array is in a buffer.
InputArray decode_array(const v1::Array& array, const std::string& name, Sources sources,
                        BufferRange& range) {
  InputArray input;
  std::string_view field_in_use;
  const auto use = [&](std::string_view field) {
    if (!field_in_use.empty())
      throw InvalidArgument(name, " has both ", field_in_use, " and ", field, "; expected one");
    field_in_use = field;
  };
  const auto consider = [&](std::string_view field, const auto& values, const auto list_type) {
    if (values.empty()) return;
    if (sources.delivery == Delivery::kStreamed) {
      throw InvalidArgument(name, " has ", field,
                            " in a stream's header; expected streamed_bytes, and the data in chunks");
    }
    use(field);
    const auto bytes = std::as_bytes(std::span(values.data(), static_cast<size_t>(values.size())));
    input = {bytes.size(), bytes, list_type};
  };
  consider("raw", array.raw(), std::nullopt);
  consider("floats", array.floats(), KeyType::kF32);
  consider("doubles", array.doubles(), KeyType::kF64);
  consider("int64s", array.int64s(), KeyType::kI64);
  consider("uint64s", array.uint64s(), KeyType::kU64);
  consider("uint32s", array.uint32s(), KeyType::kU32);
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
    range = decode_range(array.buffer(), name + ".buffer", sources);
    input.size = range.bytes.size();
  }
  return input;
}

InputArray decode_counts(const v1::Array& array, const std::string& name, Sources sources,
                         BufferRange& range) {
  const InputArray input = decode_array(array, name, sources, range);
  if (input.list_type && input.list_type != KeyType::kU64 && input.list_type != KeyType::kI64) {
    throw InvalidArgument(name, " is a list of ", traits_of(*input.list_type).name,
                          "; expected uint64s or int64s");
  }
  if (const auto negative = std::ranges::find_if(array.int64s(), [](int64_t count) { return count < 0; });
      negative != array.int64s().end()) {
    throw InvalidArgument(name, "[", negative - array.int64s().begin(), "] is ", *negative,
                          "; expected 0 or more");
  }
  count_elements(input.size, sizeof(uint64_t), name);
  return input;
}

KeyType decode_type(v1::KeyType type, const InputArray& data, const std::string& name) {
  if (type == v1::KEY_TYPE_UNSPECIFIED) {
    // An empty list looks like no data at all, and then any type will do.
    if (data.list_type || data.size == 0) return data.list_type.value_or(KeyType::kU8);
    throw InvalidArgument(name, ".type is not set; keys that are not a list need one, such as KEY_TYPE_F32");
  }
  if (!is_key_type(type))
    throw InvalidArgument(name, ".type is ", type, "; expected KEY_TYPE_I8 (1) to KEY_TYPE_F64 (12)");
  const auto decoded = static_cast<KeyType>(type);
  if (data.list_type.value_or(decoded) != decoded) {
    throw InvalidArgument(name, ".type is ", traits_of(decoded).name, ", but its data is a list of ",
                          traits_of(*data.list_type).name, "; leave the type out, or send raw bytes");
  }
  return decoded;
}

KeyOrder decode_order(const v1::KeyColumn& column, const InputArray& data, Direction fallback,
                      const std::string& name) {
  if (!v1::Direction_IsValid(column.direction())) {
    throw InvalidArgument(name, ".direction is ", column.direction(),
                          "; expected DIRECTION_ASCENDING or DIRECTION_DESCENDING");
  }
  if (!v1::NanOrder_IsValid(column.nan_order())) {
    throw InvalidArgument(name, ".nan_order is ", column.nan_order(),
                          "; expected NAN_ORDER_LAST or NAN_ORDER_GREATEST");
  }
  KeyOrder order{decode_type(column.type(), data, name), fallback};
  if (column.direction() == v1::DIRECTION_ASCENDING) order.direction = Direction::kAscending;
  if (column.direction() == v1::DIRECTION_DESCENDING) order.direction = Direction::kDescending;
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

// Returns the number of elements in each column.
template <typename Request>
uint64_t decode_columns(const Request& request, Direction direction, Sources sources,
                        DecodedRequest& decoded) {
  JobShape& shape = decoded.shape;
  if (request.keys().empty()) throw InvalidArgument("keys is empty; expected at least one key column");
  wire::check_column_count(request.keys().size() + request.values().size(), sources.max_columns);
  shape.keys.resize(request.keys().size());
  shape.value_widths.resize(request.values().size());
  decoded.buffers.inputs.resize(shape.column_count());
  uint64_t element_count = 0;
  for (size_t i = 0; i < shape.column_count(); ++i) {
    const auto id = wire::ArrayId::of_column(shape, i);
    const std::string name = id.name();
    const auto number = static_cast<int>(id.column);
    const v1::Array& array = shape.is_key(i) ? request.keys(number).data() : request.values(number).data();
    const InputArray& data =
        decoded.columns.emplace_back(decode_array(array, name + ".data", sources, decoded.buffers.inputs[i]));
    if (shape.is_key(i)) {
      shape.keys[i] = decode_order(request.keys(number), data, direction, name);
    } else {
      shape.value_widths[id.column] = decode_width(request.values(number).width(), data, name);
    }
    const uint64_t count = count_elements(data.size, shape.width(i), name + ".data");
    if (i == 0) element_count = count;
    check_element_count(count, element_count, name);
  }
  return element_count;
}

template <typename Request>
RowShape decode_rows(const Request& request, uint64_t element_count, Sources sources,
                     DecodedRequest& decoded) {
  if (request.has_row_offsets()) {
    decoded.row_offsets =
        decode_counts(request.row_offsets(), "row_offsets", sources, decoded.buffers.row_offsets);
    const uint64_t entries = decoded.row_offsets.size / sizeof(uint64_t);
    if (entries < (element_count == 0 ? 1 : 2)) {
      throw InvalidArgument("row_offsets has ", entries, " entries; expected rows + 1, from 0 to ",
                            element_count);
    }
    return RowShape::ragged(entries - 1, element_count, element_count);
  }
  return request.has_row_length() ? RowShape::dividing(element_count, request.row_length())
                                  : RowShape::equal(1, element_count);
}

void decode_outputs(const v1::Outputs& outputs, Defaults defaults, JobShape& shape) {
  if (!v1::IndexType_IsValid(outputs.index_type())) {
    throw InvalidArgument("outputs.index_type is ", outputs.index_type(),
                          "; expected INDEX_TYPE_U32 or INDEX_TYPE_I64");
  }
  shape.returns_keys = outputs.has_keys() ? outputs.keys() : defaults.returns_keys;
  if (outputs.has_indices() ? outputs.indices() : defaults.returns_indices) {
    shape.index_type = outputs.index_type() == v1::INDEX_TYPE_I64 ? IndexType::kI64 : IndexType::kU32;
  }
  if (shape.result_width() == 0)
    throw InvalidArgument("outputs asks for no keys or indices, and there are no values");
  if (!shape.rows.is_ragged) check_index_type(shape);
}

void decode_limit(const v1::TopKRequest& request, Sources sources, DecodedRequest& decoded) {
  if (request.has_k()) {
    decoded.shape.k = request.k();
  } else if (request.has_row_k()) {
    decoded.row_k = decode_counts(request.row_k(), "row_k", sources, decoded.buffers.row_k);
    set_row_k_count(decoded.shape, decoded.row_k.size / sizeof(uint64_t));
  } else {
    throw InvalidArgument("k is not set; expected k, or row_k with one for each row");
  }
}

// `alignment` is 0 for an array that the result does not have.
BufferRange decode_destination(const v1::BufferRange& range, const std::string& name, uint64_t alignment,
                               Sources sources) {
  if (alignment == 0) throw InvalidArgument(name, " is set, but the result has no such array");
  if (range.offset() % alignment != 0)
    throw InvalidArgument(name, ".offset is ", range.offset(), "; expected a multiple of ", alignment);
  return decode_range(range, name, sources);
}

template <typename Request>
void decode_destinations(const Request& request, const JobShape& shape, Sources sources,
                         JobBuffers& buffers) {
  const auto add = [&](const auto& column, uint64_t alignment) {
    const auto id = wire::ArrayId::of_column(shape, buffers.results.size());
    buffers.results.push_back(
        column.has_destination()
            ? decode_destination(column.destination(), id.name() + ".destination", alignment, sources)
            : BufferRange());
  };
  for (int i = 0; i < request.keys_size(); ++i) add(request.keys(i), shape.returns_keys ? shape.width(i) : 0);
  for (const v1::ValueColumn& column : request.values()) add(column, 1);
  const v1::Outputs& outputs = request.outputs();
  if (outputs.has_indices_destination()) {
    buffers.indices = decode_destination(outputs.indices_destination(), "outputs.indices_destination",
                                         shape.index_width(), sources);
  }
  if (outputs.has_row_offsets_destination()) {
    buffers.result_offsets =
        decode_destination(outputs.row_offsets_destination(), "outputs.row_offsets_destination",
                           shape.has_result_offsets() ? sizeof(uint64_t) : 0, sources);
  }
  OverlapCheck check;
  buffers.for_each([&](const BufferRange& range, bool is_destination) {
    is_destination ? check.add_destination(range.bytes, range.name)
                   : check.add_input(range.bytes, range.name);
  });
  check.run();
}

template <typename Request>
DecodedRequest decode_common(const Request& request, Defaults defaults, Sources sources) {
  DecodedRequest decoded;
  const uint64_t element_count = decode_columns(request, defaults.direction, sources, decoded);
  decoded.shape.rows = decode_rows(request, element_count, sources, decoded);
  if constexpr (std::same_as<Request, v1::TopKRequest>) decode_limit(request, sources, decoded);
  decode_outputs(request.outputs(), defaults, decoded.shape);
  decode_destinations(request, decoded.shape, sources, decoded.buffers);
  return decoded;
}

}  // namespace

bool DecodedRequest::has_list() const {
  const auto is_list = [](const InputArray& array) { return array.list_type.has_value(); };
  return std::ranges::any_of(columns, is_list) || is_list(row_offsets) || is_list(row_k);
}

DecodedRequest decode(const v1::SortRequest& request, Sources sources) {
  return decode_common(
      request, {.direction = Direction::kAscending, .returns_keys = true, .returns_indices = false}, sources);
}

DecodedRequest decode(const v1::ArgsortRequest& request, Sources sources) {
  return decode_common(
      request, {.direction = Direction::kAscending, .returns_keys = false, .returns_indices = true}, sources);
}

DecodedRequest decode(const v1::TopKRequest& request, Sources sources) {
  return decode_common(
      request, {.direction = Direction::kDescending, .returns_keys = true, .returns_indices = true}, sources);
}

}  // namespace sortwire::server

#include "client/cpp/checked_job.h"

#include <algorithm>
#include <tuple>

#include "kernels/core/overlap.h"
#include "kernels/core/set_grouping.h"
#include "kernels/core/set_where.h"
#include "wire/limits.h"

namespace sortwire::client {
namespace {

std::span<const std::byte> input_of(const Request& request, size_t column) {
  return column < request.keys.size() ? request.keys[column].bytes
                                      : request.values[column - request.keys.size()].bytes;
}

RowShape check_rows(const Rows& rows, uint64_t element_count) {
  if (rows.length && rows.offsets) throw InvalidArgument("rows has both a length and offsets; expected one");
  if (!rows.offsets)
    return rows.length ? RowShape::dividing(element_count, *rows.length) : RowShape::equal(1, element_count);
  const uint64_t longest = check_row_offsets(*rows.offsets, element_count);
  return RowShape::ragged(rows.offsets->size() - 1, longest, element_count);
}

void decode_selection(const Request& request, JobShape& shape) {
  const Selection selection{request.k, request.start, !request.sorted, request.row_k.has_value(),
                            request.lengths.has_value()};
  if (request.k && request.row_k) throw InvalidArgument("the request has both k and row_k; expected one");
  if (!request.k && !request.row_k && !selection.is_prefix())
    throw InvalidArgument("the request has a start or is not sorted, which only a top-k can be; set k");
  set_selection(shape, selection, request.row_k ? request.row_k->size() : 0,
                request.lengths ? request.lengths->size() : 0);
}

bool is_same_column(const Keys& a, const Keys& b) {
  const auto identity = [](const Keys& keys) {
    return std::tuple(keys.order.type, keys.bytes.data(), keys.bytes.size(), keys.text_offsets.data(),
                      keys.text_offsets.size(), keys.validity.value_or(std::span<const uint8_t>()).data());
  };
  return identity(a) == identity(b);
}

size_t column_of(const Condition& condition, const Request& request) {
  const auto is_its = [&](const Keys& keys) { return is_same_column(keys, condition.column); };
  return std::ranges::find_if(request.keys, is_its) - request.keys.begin();
}

// The conditions' columns follow the keys, each once.
Request with_all_columns(Request request) {
  for (const Condition& condition : request.where) {
    if (!request.keys.empty() && column_of(condition, request) == request.keys.size())
      request.keys.emplace_back(condition.column).order.direction = Direction::kNone;
  }
  return request;
}

void decode_where(const Request& request, JobShape& shape) {
  std::vector<Where::Condition> conditions;
  for (const Condition& condition : request.where) {
    const std::string name = concat("where[", conditions.size(), "]");
    if (const int type = static_cast<int>(condition.constants.type); !is_key_type(type))
      throw InvalidArgument(name, " has constants of the type ", type, "; expected a KeyType");
    conditions.push_back({column_of(condition, request),
                          comparison_of(static_cast<int>(condition.comparison), name), condition.constants});
  }
  set_where(shape, std::move(conditions));
}

JobShape check_shape(const Request& request) {
  if (request.keys.empty()) throw InvalidArgument("keys is empty; expected at least one key column");
  if (const size_t count = request.keys.size() + request.values.size(); count > wire::kMostColumns)
    throw TooLarge("keys and values have ", count, " columns; no server takes more than ",
                   wire::kMostColumns);
  JobShape shape{.returns_keys = request.returns_keys, .index_type = request.index_type};
  for (const Keys& keys : request.keys) {
    if (const int type = static_cast<int>(keys.order.type); !is_key_type(type))
      throw InvalidArgument("keys[", shape.keys.size(), "] has the type ", type, "; expected a KeyType");
    shape.keys.push_back(keys.order);
  }
  for (const Values& values : request.values) shape.value_widths.push_back(values.width);

  const auto count_of = [&](size_t i, const std::string& name) {
    const std::span offsets = shape.is_key(i) ? request.keys[i].text_offsets : std::span<const uint64_t>();
    if (!shape.is_text(i) && !offsets.empty())
      throw InvalidArgument(name, " has text_offsets, but is not text");
    if (!shape.is_text(i)) return count_elements(input_of(request, i).size(), shape.width(i), name);
    shape.extent_of(i).text_bytes = request.keys[i].bytes.size();
    return count_texts(offsets.size(), i);
  };
  const uint64_t count = count_of(0, "keys[0]");
  for (size_t i = 1; i < shape.column_count(); ++i) {
    const bool is_tested = shape.is_key(i) && i >= shape.order_count();
    const std::string name = is_tested ? "a condition's column" : ArrayId::of_column(shape, i).name();
    check_element_count(count_of(i, name), count, name);
  }
  shape.rows = check_rows(request.rows, count);
  for (size_t i = 0; i < request.keys.size(); ++i) {
    if (const auto& validity = request.keys[i].validity) set_validity_bytes(shape, i, validity->size());
  }
  decode_selection(request, shape);
  decode_where(request, shape);
  if (request.ties) ties_of(static_cast<int>(*request.ties), Ties::kOrdinal);
  if (request.ties && request.groups.columns != 0)
    throw InvalidArgument("the request has both groups and ties; expected one");
  set_grouping(shape, request.groups, request.ties);
  check_index_type(shape);
  return shape;
}

bool is_bytes_of_result(ArrayId id) {
  return id.is_result && id != kResultOffsets && id != kGroupOffsets && id != kSizes;
}

// The caller's place for a result, if any, and the array that holds it otherwise.
std::pair<std::span<std::byte>, Bytes&> places_of(ArrayId id, const Destinations& into, Result& result) {
  if (id == kIndices || id == kRanks) return {into.indices, result.indices};
  if (id.describes_keys())
    return {{}, (id.kind == ArrayKind::kValidity ? result.validity : result.text_offsets)[id.column]};
  const bool is_key = id.kind == ArrayKind::kKeys;
  const auto& destinations = is_key ? into.keys : into.values;
  return {id.column < destinations.size() ? destinations[id.column] : std::span<std::byte>(),
          (is_key ? result.keys : result.values)[id.column]};
}

}  // namespace

CheckedJob::CheckedJob(const Request& given, const Destinations& into) {
  const Request request = with_all_columns(given);
  job = {check_shape(request)};
  const JobShape& shape = job.shape;
  if (request.rows.offsets) job.row_offsets = request.rows.offsets->data();
  if (request.row_k) row_k.assign(request.row_k->begin(), request.row_k->end());
  job.row_k = row_k.data();
  if (request.lengths) job.lengths = request.lengths->data();
  if (shape.has_result_offsets()) {
    const auto offsets = top_k_offsets(job);
    result.row_offsets = Array<uint64_t>(offsets.size());
    std::ranges::copy(offsets, result.row_offsets.begin());
    job.result_offsets = result.row_offsets.data();
  }
  if (shape.has_groups()) result.group_offsets = Array<uint64_t>(shape.max_group_count() + 1);
  job.group_offsets = result.group_offsets.data();
  job.sizes = &sizes;
  result.keys.resize(shape.returns_keys ? shape.order_count() : 0);
  result.text_offsets.resize(result.keys.size());
  result.validity.resize(result.keys.size());
  result.values.resize(shape.value_widths.size());
  if (into.keys.size() > result.keys.size() || into.values.size() > result.values.size() ||
      (!into.indices.empty() && !shape.index_type))
    throw InvalidArgument("there is a destination for an array that the request does not return");

  OverlapCheck overlaps;
  for (const JobArray& array : arrays_of(shape, job.result_count())) {
    const std::string name = (array.is_result ? "the destination of " : "") + array.name();
    if (is_bytes_of_result(array)) {
      const auto [destination, own] = places_of(array, into, result);
      if (destination.data() != nullptr && destination.size() < array.bytes())
        throw InvalidArgument(name, " has ", destination.size(), " bytes; the result takes ", array.bytes());
      job.place(array,
                destination.data() != nullptr ? destination.data() : (own = Bytes(array.bytes())).data());
    } else if (array.is_column()) {
      job.place(array, input_of(request, array.number(shape)).data());
    } else if (array.kind == ArrayKind::kValidity) {
      job.place(array, request.keys[array.column].validity.value_or(std::span<const uint8_t>()).data());
    } else if (array.kind == ArrayKind::kTextOffsets) {
      job.place(array, request.keys[array.column].text_offsets.data());
    }
    overlaps.add({job.start_of(array), array.bytes()}, name, array.is_result);
  }
  overlaps.run();
  check_text_offsets(job);
}

Result CheckedJob::take_result() {
  for (const JobArray& array : job.shape.reports_sizes() ? job.filled_arrays() : std::vector<JobArray>()) {
    if (array == kGroupOffsets) result.group_offsets.shrink_to(array.count);
    if (is_bytes_of_result(array)) places_of(array, {}, result).second.shrink_to(array.bytes());
  }
  for (size_t i = 0; i < result.keys.size(); ++i) {
    if (job.shape.is_text(i)) result.keys[i].shrink_to(result.text_offsets[i].as<uint64_t>().back());
  }
  return std::move(result);
}

}  // namespace sortwire::client

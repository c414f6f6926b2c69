#include "client/cpp/checked_job.h"

#include <algorithm>

#include "kernels/core/overlap.h"
#include "wire/chunks.h"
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

JobShape check_shape(const Request& request) {
  if (request.keys.empty()) throw InvalidArgument("keys is empty; expected at least one key column");
  if (const size_t count = request.keys.size() + request.values.size(); count > wire::kMostColumns)
    throw TooLarge("keys and values have ", count, " columns; no server takes more than ",
                   wire::kMostColumns);
  if (request.k && request.row_k) throw InvalidArgument("the request has both k and row_k; expected one");
  JobShape shape{.k = request.k, .returns_keys = request.returns_keys, .index_type = request.index_type};
  for (const Keys& keys : request.keys) {
    if (const int type = static_cast<int>(keys.order.type); !is_key_type(type))
      throw InvalidArgument("keys[", shape.keys.size(), "] has the type ", type, "; expected a KeyType");
    shape.keys.push_back(keys.order);
  }
  for (const Values& values : request.values) shape.value_widths.push_back(values.width);

  const uint64_t count = request.keys[0].bytes.size() / shape.width(0);
  for (size_t i = 0; i < shape.column_count(); ++i) {
    const std::string name = wire::ArrayId::of_column(shape, i).name();
    check_element_count(count_elements(input_of(request, i).size(), shape.width(i), name), count, name);
  }
  shape.rows = check_rows(request.rows, count);
  if (request.row_k) set_row_k_count(shape, request.row_k->size());
  check_index_type(shape);
  return shape;
}

// Finds memory for each array of a result.
class Placer {
 public:
  Placer(const Request& request, const Job& job) : shape_(job.shape), count_(job.result_count()) {
    for (size_t i = 0; i < shape_.column_count(); ++i)
      overlap_.add_input(input_of(request, i), wire::ArrayId::of_column(shape_, i).name());
    if (request.rows.offsets) overlap_.add_input(std::as_bytes(*request.rows.offsets), "row_offsets");
  }

  // `own` gets memory if there is no destination.
  std::byte* place(wire::ArrayId id, std::span<std::byte> destination, Bytes& own) {
    const uint64_t size = count_ * id.width(shape_);
    if (destination.data() == nullptr) return (own = Bytes(size)).data();
    const std::string name = "the destination of " + id.name();
    if (destination.size() < size)
      throw InvalidArgument(name, " has ", destination.size(), " bytes; the result takes ", size);
    overlap_.add_destination(destination.first(size), name);
    return destination.data();
  }

  void finish() { overlap_.run(); }

 private:
  const JobShape& shape_;
  const uint64_t count_;
  OverlapCheck overlap_;
};

}  // namespace

CheckedJob::CheckedJob(const Request& request, const Destinations& into) : job{check_shape(request)} {
  const JobShape& shape = job.shape;
  if (request.rows.offsets) job.row_offsets = request.rows.offsets->data();
  if (shape.k && shape.has_result_offsets()) {
    const auto offsets =
        top_k_offsets(job.layout(), *shape.k, request.row_k.value_or(std::span<const uint64_t>()));
    result.row_offsets = Array<uint64_t>(offsets.size());
    std::ranges::copy(offsets, result.row_offsets.begin());
    job.result_offsets = result.row_offsets.data();
  }
  result.keys.resize(shape.returns_keys ? shape.keys.size() : 0);
  result.values.resize(shape.value_widths.size());
  if (into.keys.size() > result.keys.size() || into.values.size() > result.values.size() ||
      (!into.indices.empty() && !shape.index_type))
    throw InvalidArgument("there is a destination for an array that the request does not return");

  Placer placer(request, job);
  for (size_t i = 0; i < shape.column_count(); ++i) {
    Column& column = job.columns.emplace_back(Column{input_of(request, i).data()});
    if (!shape.returns(i)) continue;
    const auto id = wire::ArrayId::of_column(shape, i);
    const auto& destinations = shape.is_key(i) ? into.keys : into.values;
    column.result =
        placer.place(id, id.column < destinations.size() ? destinations[id.column] : std::span<std::byte>(),
                     (shape.is_key(i) ? result.keys : result.values)[id.column]);
  }
  job.indices = placer.place(wire::kIndices, into.indices, result.indices);
  placer.finish();
}

}  // namespace sortwire::client

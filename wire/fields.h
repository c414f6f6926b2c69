// Where the protocol's messages hold each of a job's arrays.
#pragma once

#include <concepts>

#include "kernels/core/job_arrays.h"
#include "sortwire/v1/service.pb.h"

namespace sortwire::wire {

// The request must have its columns already.
template <typename Request>
v1::Array& input_field(Request& request, ArrayId id) {
  const auto column = static_cast<int>(id.column);
  if (id.kind == ArrayKind::kKeys) return *request.mutable_keys(column)->mutable_data();
  if (id.kind == ArrayKind::kValues) return *request.mutable_values(column)->mutable_data();
  if constexpr (std::same_as<Request, v1::TopKRequest>) {
    if (id == kRowK) return *request.mutable_row_k();
  }
  return id == kLengths ? *request.mutable_lengths() : *request.mutable_row_offsets();
}

v1::BufferRange& destination_field(auto& request, ArrayId id) {
  const auto column = static_cast<int>(id.column);
  if (id.kind == ArrayKind::kKeys) return *request.mutable_keys(column)->mutable_destination();
  if (id.kind == ArrayKind::kValues) return *request.mutable_values(column)->mutable_destination();
  v1::Outputs& outputs = *request.mutable_outputs();
  return id == kIndices ? *outputs.mutable_indices_destination() : *outputs.mutable_row_offsets_destination();
}

// Calls function(id, range, the field's name) for each that is set, in the order of arrays_of.
void for_each_destination(const auto& request, const auto& function) {
  const auto visit_columns = [&](ArrayKind kind, const auto& columns) {
    for (ArrayId id{kind, 0, true}; const auto& column : columns) {
      if (column.has_destination()) function(id, column.destination(), id.name() + ".destination");
      ++id.column;
    }
  };
  const v1::Outputs& outputs = request.outputs();
  if (outputs.has_row_offsets_destination())
    function(kResultOffsets, outputs.row_offsets_destination(), "outputs.row_offsets_destination");
  visit_columns(ArrayKind::kKeys, request.keys());
  visit_columns(ArrayKind::kValues, request.values());
  if (outputs.has_indices_destination())
    function(kIndices, outputs.indices_destination(), "outputs.indices_destination");
}

// Makes the field, and any columns before it, if the result lacks them.
inline v1::Array& result_field(v1::Result& result, ArrayId id) {
  if (id == kIndices) return *result.mutable_indices();
  if (id == kResultOffsets) return *result.mutable_row_offsets();
  auto& columns = id.kind == ArrayKind::kKeys ? *result.mutable_keys() : *result.mutable_values();
  const auto column = static_cast<int>(id.column);
  while (columns.size() <= column) columns.Add();
  return columns[column];
}

}  // namespace sortwire::wire

// Where the protocol's messages hold each of a job's arrays.
#pragma once

#include <concepts>

#include "kernels/core/job_arrays.h"
#include "sortwire/v1/service.pb.h"

namespace sortwire::wire {

template <typename Request>
concept HasValues = requires(Request request) { request.values(); };
template <typename Request>
concept HasRows = requires(Request request) { request.row_offsets(); };

// The request must have its columns already.
template <typename Request>
v1::Array& input_field(Request& request, ArrayId id) {
  const auto column = static_cast<int>(id.column);
  if (id.kind == ArrayKind::kTextOffsets) return *request.mutable_keys(column)->mutable_text_offsets();
  if (id.kind == ArrayKind::kValidity) return *request.mutable_keys(column)->mutable_validity();
  if constexpr (HasValues<Request>) {
    if (id.kind == ArrayKind::kValues) return *request.mutable_values(column)->mutable_data();
  }
  if constexpr (std::same_as<Request, v1::TopKRequest>) {
    if (id == kRowK) return *request.mutable_row_k();
  }
  if constexpr (HasRows<Request>) {
    if (id == kLengths) return *request.mutable_lengths();
    if (id == kRowOffsets) return *request.mutable_row_offsets();
  }
  return *request.mutable_keys(column)->mutable_data();
}

template <typename Request>
v1::BufferRange& destination_field(Request& request, ArrayId id) {
  const auto column = static_cast<int>(id.column);
  if (id.kind == ArrayKind::kKeys) return *request.mutable_keys(column)->mutable_destination();
  if (id.kind == ArrayKind::kTextOffsets)
    return *request.mutable_keys(column)->mutable_text_offsets_destination();
  if (id.kind == ArrayKind::kValidity) return *request.mutable_keys(column)->mutable_validity_destination();
  if constexpr (HasValues<Request>) {
    if (id.kind == ArrayKind::kValues) return *request.mutable_values(column)->mutable_destination();
  }
  v1::Outputs& outputs = *request.mutable_outputs();
  if (id == kGroupOffsets) return *outputs.mutable_group_offsets_destination();
  if (id == kRanks) return *outputs.mutable_ranks_destination();
  return id == kIndices ? *outputs.mutable_indices_destination() : *outputs.mutable_row_offsets_destination();
}

// Calls function(id, range, the field's name) for each that is set, in the order of arrays_of.
template <typename Request>
void for_each_destination(const Request& request, const auto& function) {
  const auto visit = [&](ArrayKind kind, int column, const v1::BufferRange& range) {
    const ArrayId id{kind, static_cast<uint32_t>(column), true};
    function(id, range, id.name() + (id.is_column() ? ".destination" : "_destination"));
  };
  const v1::Outputs& outputs = request.outputs();
  if (outputs.has_row_offsets_destination())
    function(kResultOffsets, outputs.row_offsets_destination(), "outputs.row_offsets_destination");
  if (outputs.has_group_offsets_destination())
    function(kGroupOffsets, outputs.group_offsets_destination(), "outputs.group_offsets_destination");
  for (int i = 0; i < request.keys_size(); ++i) {
    const v1::KeyColumn& keys = request.keys(i);
    if (keys.has_text_offsets_destination())
      visit(ArrayKind::kTextOffsets, i, keys.text_offsets_destination());
    if (keys.has_destination()) visit(ArrayKind::kKeys, i, keys.destination());
    if (keys.has_validity_destination()) visit(ArrayKind::kValidity, i, keys.validity_destination());
  }
  if constexpr (HasValues<Request>) {
    for (int i = 0; i < request.values_size(); ++i) {
      if (request.values(i).has_destination()) visit(ArrayKind::kValues, i, request.values(i).destination());
    }
  }
  if (outputs.has_ranks_destination())
    function(kRanks, outputs.ranks_destination(), "outputs.ranks_destination");
  if (outputs.has_indices_destination())
    function(kIndices, outputs.indices_destination(), "outputs.indices_destination");
}

inline int result_field_number(ArrayKind kind) {
  switch (kind) {
    case ArrayKind::kKeys: return v1::Result::kKeysFieldNumber;
    case ArrayKind::kValues: return v1::Result::kValuesFieldNumber;
    case ArrayKind::kIndices: return v1::Result::kIndicesFieldNumber;
    case ArrayKind::kTextOffsets: return v1::Result::kTextOffsetsFieldNumber;
    case ArrayKind::kValidity: return v1::Result::kValidityFieldNumber;
    case ArrayKind::kGroupOffsets: return v1::Result::kGroupOffsetsFieldNumber;
    case ArrayKind::kRanks: return v1::Result::kRanksFieldNumber;
    default: return v1::Result::kRowOffsetsFieldNumber;
  }
}

// Makes the field, and any columns before it, if the result lacks them.
inline v1::Array& result_field(v1::Result& result, ArrayId id) {
  if (id == kIndices) return *result.mutable_indices();
  if (id == kResultOffsets) return *result.mutable_row_offsets();
  if (id == kGroupOffsets) return *result.mutable_group_offsets();
  if (id == kRanks) return *result.mutable_ranks();
  auto& columns = id.kind == ArrayKind::kKeys       ? *result.mutable_keys()
                  : id.kind == ArrayKind::kValues   ? *result.mutable_values()
                  : id.kind == ArrayKind::kValidity ? *result.mutable_validity()
                                                    : *result.mutable_text_offsets();
  const auto column = static_cast<int>(id.column);
  while (columns.size() <= column) columns.Add();
  return columns[column];
}

}  // namespace sortwire::wire

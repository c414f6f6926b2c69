// Checks a request's groups and ranks. Each API does so once the shape has its selection and its outputs.
#pragma once

#include "kernels/core/job_shape.h"

namespace sortwire {

inline void check_group_count(const JobShape& shape, uint64_t count) {
  const KeyOrder& order = shape.keys[0];
  if (shape.selection.k || shape.ties)
    throw InvalidArgument("a count of groups is not for a top-k or for ranks; leave it out");
  if (shape.keys.size() != 1 || shape.is_text(0) || traits_of(order.type).kind == NumberKind::kFloat ||
      order.direction != Direction::kAscending)
    throw InvalidArgument("a count of groups needs one ascending column of integers; leave it out");
  const bool is_signed = traits_of(order.type).kind == NumberKind::kSigned;
  const uint64_t greatest = UINT64_MAX >> (64 - 8 * width_of(order.type) + (is_signed ? 1 : 0));
  if (count > greatest && count - 1 > greatest) {
    throw InvalidArgument("the count of groups is ", count, ", but keys of ", name_of(order.type),
                          " go only up to ", greatest, "; lower it, or use wider keys");
  }
  if (constexpr uint64_t kMost = uint64_t{1} << 40; count > kMost)
    throw InvalidArgument("the count of groups is ", count, "; the limit is ", kMost);
}

inline Ties ties_of(int64_t number, Ties last) {
  if (number < static_cast<int>(Ties::kAverage) || number > static_cast<int>(last))
    throw InvalidArgument("ties is ", number, "; expected 1, for the average, to ", static_cast<int>(last));
  return static_cast<Ties>(number);
}

inline void check_ranks(const JobShape& shape, bool has_groups) {
  if (shape.selection.k || !shape.value_widths.empty() || !shape.index_type)
    throw InvalidArgument(
        "ranks take the place of a full sort's indices; ask for those, with no k or values");
  if (shape.returns_keys && !has_groups)
    throw InvalidArgument("ranks are in the order of the input, so they come with no keys; ask for none");
}

inline void set_grouping(JobShape& shape, Grouping groups, std::optional<Ties> ties) {
  shape.ties = ties;
  if (ties) check_ranks(shape, groups.columns != 0);
  RowShape& rows = shape.rows;
  const Selection& selection = shape.selection;
  if (groups.columns == 0) {
    if (groups.count) throw InvalidArgument("there is a count of groups, but no column to group by");
    return;
  }
  if (rows.is_ragged || rows.count > 1 || selection.has_lengths || selection.has_row_k)
    throw InvalidArgument(
        "groups are found in one row, with one k and no lengths; to group each of several "
        "rows, group by the row's number as well");
  if (selection.is_unsorted) throw InvalidArgument("a top-k of groups is always sorted; ask for it sorted");
  const size_t ordered = shape.order_count();
  if (selection.k ? groups.columns >= ordered : groups.columns != ordered) {
    throw InvalidArgument("group_columns is ", groups.columns, "; expected ",
                          selection.k ? "fewer than" : "all of", " the ", ordered,
                          " key columns that have a direction");
  }
  if (!selection.k && !shape.value_widths.empty())
    throw InvalidArgument("only a top-k of groups has values; take them by the indices");
  if (groups.count) check_group_count(shape, *groups.count);
  rows = RowShape::equal(1, rows.element_count);
  shape.groups = groups;
}

}  // namespace sortwire

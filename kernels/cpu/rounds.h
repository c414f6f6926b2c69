// Sorts by text, by keys with nulls, or by several columns, in rounds that are plain jobs of one integer
// column. So any backend can run them.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/core/job.h"
#include "kernels/cpu/array.h"

namespace sortwire::cpu {

using SortRound = std::function<void(const HostJob&)>;

// Takes rows in batches of about `keys_at_once`, several at a time. Throws InvalidArgument for bad text
// offsets.
void sort_in_rounds(const HostJob& job, uint64_t keys_at_once, const SortRound& sort_round);

// Sorts some rising positions of a job's one row, whatever its selection.
Array<uint64_t> sort_positions(HostJob job, const std::vector<uint64_t>& positions,
                               const SortRound& sort_round);

uint64_t bytes_for_rounds(const JobShape& shape, uint64_t keys_at_hand);

}  // namespace sortwire::cpu

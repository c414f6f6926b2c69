// A row's shortlist is the positions that may be in its top-k. Rounds then sort those alone.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/core/job.h"

namespace sortwire::cpu {

// A job with conditions does, and so does a small top-k of long rows.
bool takes_shortlist(const JobShape& shape);

// Appends rising positions in the input. They all meet the conditions, and they include the whole result and
// every key before it.
void add_shortlist(const HostJob& job, const Row& row, std::vector<uint64_t>& positions);

// Calls use(positions) with all those from `begin` to `end` that meet the conditions, a block at a time.
void for_each_meeting(const HostJob& job, uint64_t begin, uint64_t end,
                      const std::function<void(std::span<const uint64_t>)>& use);

}  // namespace sortwire::cpu

#pragma once

#include <cstdint>
#include <vector>

#include "kernels/core/job.h"

namespace sortwire::cpu {

// Returns the rising positions that may be in a top-k of groups. They all meet the conditions. They include a
// key of every group, the whole result, and every key that comes before a part of it in its group.
std::vector<uint64_t> shortlist_of_groups(const HostJob& job);

}  // namespace sortwire::cpu

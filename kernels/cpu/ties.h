// Finds groups and ranks. Each is a step after a sort, and any backend can run that sort's rounds.
#pragma once

#include <cstdint>

#include "kernels/cpu/rounds.h"

namespace sortwire::cpu {

// Runs a job that reads_ties. The other arguments are those of sort_in_rounds().
void sort_and_read_ties(const HostJob& job, uint64_t keys_at_once, const SortRound& sort_round);

}  // namespace sortwire::cpu

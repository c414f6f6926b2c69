// Cuts a job between its rows, into parts that can travel apart. The Python client has the same rules, and
// tests/client/failures/test_parts.py holds both to one table of cases.
#pragma once

#include <string>
#include <vector>

#include "kernels/core/job.h"

namespace sortwire::client {

struct Part {
  uint64_t first_row = 0;
  uint64_t end_row = 1;
};

// The whole job. It passes for one row if it cannot be cut.
Part whole_of(const JobShape& shape);

// There is a part for each connection, as far as the limits on their size allow.
std::vector<Part> cut_into_parts(const HostJob& job, size_t connections);

// Jobs of one kind take much the same path through a server.
std::string kind_of(const JobShape& shape);

}  // namespace sortwire::client

#pragma once

#include "client/cpp/request.h"
#include "kernels/core/job.h"

namespace sortwire::client {

// A request as a job, with memory for those results that have no destination. Checking it here means that it
// can be cut into parts, and that a mistake shows before any data has moved.
struct CheckedJob {
  CheckedJob(const Request& given, const Destinations& into);

  // Call it once the job has run.
  Result take_result();

  HostJob job;
  Result result;
  std::vector<uint64_t> row_k;
  ResultSizes sizes = {};
};

}  // namespace sortwire::client

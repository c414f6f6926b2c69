#pragma once

#include <memory>
#include <utility>

#include "server/jobs/admitted_job.h"
#include "server/rpc/call.h"
#include "server/rpc/decode.h"
#include "server/rpc/resources.h"
#include "wire/limits.h"

namespace sortwire::server {

// Takes the request's buffers, so that the job alone keeps them.
inline std::shared_ptr<AdmittedJob> admit(DecodedRequest& request, Call& call, Resources& resources) {
  // Planning many rows takes a while.
  if (array_bytes(request.shape, [](const JobArray& array) { return array.holds_counts(); }) > 64 * kKiB)
    call.set_load(Load::kLongSteps);
  // A unary call holds the request and the reply. A stream holds no more.
  return std::make_shared<AdmittedJob>(request.shape, std::exchange(request.buffers, {}),
                                       2 * wire::kMaxMessageBytes, resources.admission, resources.pool);
}

}  // namespace sortwire::server

#pragma once

#include <vector>

#include "kernels/core/job_shape.h"
#include "wire/payload.h"

namespace sortwire::server {

// Copies the request's conditions, for set_where to check. The shape must have its keys.
std::vector<Where::Condition> decode_where(const v1::TopKRequest& request, const JobShape& shape,
                                           const wire::Payload& payload);

}  // namespace sortwire::server

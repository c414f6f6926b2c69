#pragma once

#include "kernels/core/sampling/sample_job.h"

namespace sortwire::cpu {

void sample(const SampleJob& job);

}  // namespace sortwire::cpu

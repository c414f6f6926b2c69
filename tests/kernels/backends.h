// Ways to run a conformance case on the kernels, with no server.
#pragma once

#include <functional>

#include "kernels/cuda/primitives/workload.h"
#include "tests/conformance/case.h"
#include "tests/conformance/sampling.h"

namespace sortwire::test {

// Sized for the case's result, and filled with a byte that shows what was never written.
Answer blank_answer(const Case& given);

// Cuts its text and its groups to what the job wrote.
void trim(const Case& given, Answer& answer);

// Views the case and its blank answer.
HostJob host_job(const Case& given, Answer& answer);

// Each array and each piece of scratch is an allocation of its own, where a memory checker sees any overrun.
Answer run_within(const Case& given, const cuda::DeviceLimits& limits);
Answer run_on_gpu(const Case& given);

// The same within the oldest supported GPU's shared memory, and with 64-bit positions in every long row.
Answer run_on_gpu_with_low_limits(const Case& given);

// Gives the work a stream, as a `void*`, and waits for what it enqueues.
using StreamRunner = std::function<void(const std::function<void(void*)>&)>;

// With exactly the scratch asked for.
Answer run_through_c_api(const Case& given, const StreamRunner& runner);

std::vector<Draw> sample_through_c_api(const SampleCase& given, const StreamRunner& runner);

// Each piece of scratch is an allocation of its own, and the GPU seems to have one multiprocessor.
std::vector<Draw> sample_with_low_limits(const SampleCase& given);

}  // namespace sortwire::test

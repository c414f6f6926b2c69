#include "tests/conformance/suite.h"
#include "tests/kernels/backends.h"

namespace sortwire::test {
namespace {

Answer run_c_api(const Case& given) {
  return run_through_c_api(given, [](const auto& enqueue) { enqueue(nullptr); });
}

INSTANTIATE_TEST_SUITE_P(Emulated, Conformance,
                         testing::Values(Backend{"LowLimits", run_on_gpu_with_low_limits, false,
                                                 Effort::kReduced},
                                         Backend{"CApi", run_c_api, false, Effort::kReduced}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace sortwire::test

#include <cuda_runtime.h>

#include <utility>

#include "kernels/cuda/primitives/check.h"
#include "tests/conformance/oracle.h"
#include "tests/conformance/suite.h"
#include "tests/conformance/traps.h"
#include "tests/kernels/backends.h"
#include "tests/support/settings.h"

namespace sortwire::test {
namespace {

// Capture fails if a call allocates or waits. The second replay finds scratch as the first left it.
void capture_and_replay_twice(const std::function<void(void*)>& enqueue) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  cuda::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  cuda::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "begin capture");
  enqueue(stream);
  cuda::check(cudaStreamEndCapture(stream, &graph), "end capture");
  cuda::check(cudaGraphInstantiate(&replay, graph), "instantiate the graph");
  for (int i = 0; i < 2; ++i) cuda::check(cudaGraphLaunch(replay, stream), "launch the graph");
  cuda::check(cudaStreamSynchronize(stream), "run the graph");
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}

Answer run_in_graph(const Case& given) { return run_through_c_api(given, capture_and_replay_twice); }

// A whole GPU places long rows only in larger jobs than the conformance suite's.
TEST_F(GpuTest, LargeJobsOfKeysThatDefeatAnEstimate) {
  for (const auto& [type, rows, length] :
       {std::tuple(KeyType::kF32, 1, 4'300'001), std::tuple(KeyType::kF32, 140, 60'001),
        std::tuple(KeyType::kF64, 1, 2'100'003)}) {
    for (int trap = 0; trap < kTrapCount; ++trap) {
      Case given = Case::argsort({type}, trap_keys(type, static_cast<Trap>(trap), rows, length), rows);
      given.shape.returns_keys = true;
      SCOPED_TRACE(concat(given.describe(), ", trap ", trap));
      Answer expected = expected_answer(given);
      expect_same_answer(run_in_graph(given), expected);
      given.shape.index_type.reset();
      const Blob indices = std::exchange(expected.indices, {});
      expect_same_answer(run_on_gpu(given), expected);
      // Values that are their keys' own indices must end up as those did.
      std::vector<uint32_t> values(uint64_t{1} * rows * length);
      for (uint64_t i = 0; i < values.size(); ++i) values[i] = i % length;
      given.shape.value_widths = {sizeof(uint32_t)};
      given.columns.push_back(to_blob(values));
      expected.columns.push_back(indices);
      expect_same_answer(run_in_graph(given), expected);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Gpu, Conformance,
                         testing::Values(Backend{"Kernels", run_on_gpu, true, Effort::kFull, false},
                                         Backend{"LowLimits", run_on_gpu_with_low_limits, true, Effort::kFull,
                                                 false},
                                         Backend{"CApiInAGraph", run_in_graph, true, Effort::kFull, false}),
                         testing::PrintToStringParamName());

std::vector<Draw> sample_in_graph(const SampleCase& given) {
  return sample_through_c_api(given, capture_and_replay_twice);
}

INSTANTIATE_TEST_SUITE_P(Gpu, Sampling, testing::Values(Sampler{"CApiInAGraph", sample_in_graph, true}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace sortwire::test

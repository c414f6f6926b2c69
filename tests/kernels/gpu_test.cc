#include <cuda_runtime.h>

#include "kernels/cuda/check.h"
#include "tests/conformance/suite.h"
#include "tests/kernels/backends.h"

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

INSTANTIATE_TEST_SUITE_P(Gpu, Conformance,
                         testing::Values(Backend{"Kernels", run_on_gpu, true},
                                         Backend{"LowLimits", run_on_gpu_with_low_limits, true},
                                         Backend{"CApiInAGraph", run_in_graph, true}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace sortwire::test

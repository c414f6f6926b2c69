#include "kernels/cuda/engine.h"

#include <map>

#include "kernels/cuda/sample/sample.cuh"
#include "kernels/cuda/ties/ties.cuh"

namespace sortwire::cuda {
namespace {

__global__ void probe_kernel() {}

DeviceLimits read_limits(int current_device) {
  cudaFuncAttributes probe{};
  check(cudaFuncGetAttributes(&probe, probe_kernel), "run this build's kernels on the device");
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, current_device), "read the device's limits");
    return static_cast<uint64_t>(value);
  };
  return {.multiprocessors = attribute(cudaDevAttrMultiProcessorCount),
          .shared_bytes_per_block = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
          .can_start_early = probe.ptxVersion >= 90};
}

}  // namespace

DeviceLimits current_device_limits() {
  int device = 0;
  check(cudaGetDevice(&device), "find a CUDA device");
  thread_local std::map<int, DeviceLimits> known;
  if (!known.contains(device)) known.emplace(device, read_limits(device));
  return known.at(device);
}

void load_kernels() {
  current_device_limits();  // It loads a kernel of its own.
  for (const void* kernel : all_kernels()) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
  }
}

KernelSet enqueue(const DeviceJob& job, const DeviceLimits& device, Scratch& scratch, cudaStream_t stream) {
  Launcher launcher{device, scratch, stream};
  job.shape.reads_ties() ? sort_and_read_ties(launcher, job) : sort_job(launcher, job);
  return launcher.kernels_used;
}

void enqueue_sample(const SampleJob& job, const DeviceLimits& device, Scratch& scratch, cudaStream_t stream) {
  sample_rows({device, scratch, stream}, job);
}

}  // namespace sortwire::cuda

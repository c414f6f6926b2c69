#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "kernels/cuda/engine.h"
#include "server/pool/devices.h"
#include "server/pool/gpu_worker.h"
#include "server/settings/budgets.h"
#include "wire/machine_limits.h"

namespace sortwire::server {
namespace {

// One allocation, made at the start and divided between the express worker and the others.
class GpuDevice : public Device {
 public:
  GpuDevice(Gpu gpu, std::string description, uint64_t bytes)
      : gpu_(std::move(gpu)),
        description_(std::move(description)),
        memory_(allocate_on_device(bytes)),
        express_({memory_.get(), std::min(16 * kSmallJobBytes, bytes / 8)}),
        bulk_({memory_.get() + express_.size(), bytes - express_.size()}) {}

  DeviceKind kind() const override { return DeviceKind::kGpu; }

  DeviceStatus status() const override {
    DeviceStatus status{
        .name = gpu_.name, .description = description_, .allocations = allocation_count(gpu_.ordinal)};
    express_.describe(status);
    bulk_.describe(status);
    return status;
  }

  bool has_cached(const CacheableInput& input) const override {
    return bulk_.has(input) || express_.has(input);
  }

  bool fits(const JobShape& slab, WorkerKind worker) const override {
    return gpu_.footprint(slab) <= (worker == WorkerKind::kExpress ? express_ : bulk_).size();
  }

  std::unique_ptr<Worker> make_worker(WorkerKind kind) override {
    gpu_.make_current();
    return std::make_unique<GpuWorker>(gpu_, kind, kind == WorkerKind::kExpress ? express_ : bulk_);
  }

  Pin pin(std::span<std::byte> memory) override {
    gpu_.make_current();
    if (const cudaError_t error = cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterPortable)) {
      spdlog::warn("a buffer will be copied through staging, since it cannot be pinned: {}",
                   cudaGetErrorString(error));
      return nullptr;
    }
    // Any thread may be the one to let go, and must not start CUDA on some other device.
    return {memory.data(), [ordinal = gpu_.ordinal](void* start) {
              cudaSetDevice(ordinal);
              cudaHostUnregister(start);
            }};
  }

 private:
  const Gpu gpu_;
  const std::string description_;
  DeviceMemory memory_;
  Arena express_;
  Arena bulk_;
};

}  // namespace

int count_gpus() {
  int count = 0;
  cuda::check(cudaGetDeviceCount(&count), "start CUDA");
  return count;
}

std::unique_ptr<Device> open_gpu(int ordinal, const std::string& name, std::optional<uint64_t> memory_bytes) {
  Gpu gpu{ordinal, name};
  gpu.make_current();
  gpu.limits = cuda::current_device_limits();
  cudaDeviceProp properties{};
  cuda::check(cudaGetDeviceProperties(&properties, ordinal), "read the device's properties");
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  cuda::check(cudaMemGetInfo(&free_bytes, &total_bytes), "read the device's free memory");
  const uint64_t usual = default_device_memory(free_bytes, properties.integrated != 0, memory_limit());
  return std::make_unique<GpuDevice>(std::move(gpu), properties.name, memory_bytes.value_or(usual));
}

}  // namespace sortwire::server

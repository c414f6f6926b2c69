#include <chrono>
#include <vector>

#include "kernels/cpu/array.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/engine.h"
#include "kernels/cpu/parallel.h"
#include "server/pool/devices.h"

namespace sortwire::server {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* kName = "cpu";

void shift_indices(const HostJob& job, uint64_t amount) {
  with_bits(job.shape.index_width(), [&]<typename Index>(Index) {
    for (Index& index : std::span(reinterpret_cast<Index*>(job.indices), job.result_count())) index += amount;
  });
}

class CpuWorker : public Worker {
 public:
  Report run(const WorkerJob& work) override {
    const Clock::time_point start = Clock::now();
    HostJob job = work.job;
    std::vector<Bytes> copies;
    if (work.inputs == Inputs::kMayChange || !work.pieces.empty()) {
      for (const JobArray& array : arrays_of(job.shape)) {
        if (!array.is_column() || array.is_result) continue;
        job.place(array, copies.emplace_back(array.bytes()).data());
        cpu::parallel_join(copies.back().data(), work.input(array));
      }
    }
    const Clock::time_point copied = Clock::now();
    Report report{.devices = {kName}, .kernels = cpu::run(job), .upload_time = copied - start};
    if (work.first_index != 0 && job.shape.index_type) shift_indices(job, work.first_index);
    report.kernel_time = Clock::now() - copied;
    return report;
  }
};

class CpuDevice : public Device {
 public:
  DeviceKind kind() const override { return DeviceKind::kCpu; }
  DeviceStatus status() const override { return {kName, concat(cpu::thread_count(), " threads")}; }
  // Admission has already reserved the scratch.
  bool fits(const JobShape& /*slab*/, WorkerKind /*worker*/) const override { return true; }
  std::unique_ptr<Worker> make_worker(WorkerKind /*kind*/) override { return std::make_unique<CpuWorker>(); }
};

}  // namespace

std::unique_ptr<Device> open_cpu() { return std::make_unique<CpuDevice>(); }

}  // namespace sortwire::server

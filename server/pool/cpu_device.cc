#include <chrono>
#include <vector>

#include "kernels/core/array.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/engine.h"
#include "kernels/cpu/parallel.h"
#include "server/pool/devices.h"

namespace sortwire::server {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* kName = "cpu";

class CpuLane : public Lane {
 public:
  Report run(const Job& job, Inputs inputs) override {
    const Clock::time_point start = Clock::now();
    Job steady = job;
    std::vector<Bytes> copies;
    for (size_t i = 0; inputs == Inputs::kMayChange && i < job.columns.size(); ++i) {
      Bytes& copy = copies.emplace_back(job.shape.rows.element_count * job.shape.width(i));
      cpu::parallel_copy(copy.data(), job.columns[i].input, copy.size());
      steady.columns[i].input = copy.data();
    }
    const Clock::time_point copied = Clock::now();
    Report report{.devices = {kName}, .kernels = cpu::run(steady), .upload_time = copied - start};
    report.kernel_time = Clock::now() - copied;
    return report;
  }
};

class CpuDevice : public Device {
 public:
  DeviceKind kind() const override { return DeviceKind::kCpu; }
  DeviceStatus status() const override { return {kName, concat(cpu::thread_count(), " threads")}; }
  // Admission has already reserved the scratch.
  bool fits(const JobShape& /*slab*/, LaneKind /*lane*/) const override { return true; }
  std::unique_ptr<Lane> make_lane(LaneKind /*kind*/) override { return std::make_unique<CpuLane>(); }
};

}  // namespace

std::unique_ptr<Device> open_cpu() { return std::make_unique<CpuDevice>(); }

}  // namespace sortwire::server

#include <chrono>

#include "kernels/cpu/engine.h"
#include "kernels/cpu/parallel.h"
#include "server/pool/devices.h"

namespace sortwire::server {
namespace {

constexpr const char* kName = "cpu";

class CpuLane : public Lane {
 public:
  Report run(const Job& job) override {
    const auto start = std::chrono::steady_clock::now();
    Report report{.devices = {kName}, .kernels = cpu::run(job)};
    report.kernel_time = std::chrono::steady_clock::now() - start;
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

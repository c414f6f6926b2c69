// sortwire-faulty-server: the real server, with devices that go wrong for rows of certain lengths. It also
// takes `--devices small`, for two stand-ins for GPUs.

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "server/program.h"
#include "tests/support/small_device.h"
#include "tests/support/trap.h"

namespace sortwire::test {
namespace {

using namespace server;

constexpr uint64_t kBreaksTheDevice = 66'601;
constexpr uint64_t kFindsNoMemory = 66'602;
// These hold their threads while the file that SORTWIRE_TEST_GATE names exists.
constexpr uint64_t kWaitsAtTheGate = 66'603;
constexpr uint64_t kHoldsACallThread = 3603;

class FaultyWorker : public Worker {
 public:
  FaultyWorker(std::unique_ptr<Worker> real, DeviceKind kind) : real_(std::move(real)), kind_(kind) {}

  Report run(const WorkerJob& work) override {
    const uint64_t length = work.job.shape.rows.length;
    if (length == kBreaksTheDevice) {
      if (kind_ == DeviceKind::kCpu) throw DeviceFault("cpu has failed");
      launch_trap();  // It is for the real worker to notice.
    }
    if (length == kFindsNoMemory) throw OutOfDeviceMemory("cannot launch a kernel: out of memory");
    const char* gate = std::getenv("SORTWIRE_TEST_GATE");
    while ((length == kWaitsAtTheGate || length == kHoldsACallThread) && gate != nullptr &&
           std::filesystem::exists(gate))
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return real_->run(work);
  }

 private:
  const std::unique_ptr<Worker> real_;
  const DeviceKind kind_;
};

class FaultyDevice : public Device {
 public:
  explicit FaultyDevice(std::unique_ptr<Device> real) : real_(std::move(real)) {}

  DeviceKind kind() const override { return real_->kind(); }
  DeviceStatus status() const override { return real_->status(); }
  bool fits(const JobShape& slab, WorkerKind worker) const override { return real_->fits(slab, worker); }
  bool has_cached(const CacheableInput& input) const override { return real_->has_cached(input); }
  Pin pin(std::span<std::byte> memory) override { return real_->pin(memory); }
  std::unique_ptr<Worker> make_worker(WorkerKind worker) override {
    return std::make_unique<FaultyWorker>(real_->make_worker(worker), kind());
  }

 private:
  const std::unique_ptr<Device> real_;
};

std::vector<std::unique_ptr<Device>> open_faulty(std::string_view choice,
                                                 std::optional<uint64_t> memory_bytes) {
  std::vector<std::unique_ptr<Device>> devices;
  if (choice == "small") {
    for (const char* name : {"small:0", "small:1"})
      devices.push_back(std::make_unique<SmallDevice>(name, memory_bytes.value_or(16 * kKiB)));
  } else {
    devices = open_devices(choice, memory_bytes);
  }
  for (auto& device : devices) device = std::make_unique<FaultyDevice>(std::move(device));
  return devices;
}

}  // namespace
}  // namespace sortwire::test

int main(int argc, char** argv) {
  return sortwire::server::run_program(argc, argv, sortwire::test::open_faulty);
}

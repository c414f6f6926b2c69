// Passes for a GPU with little memory, and sorts on the CPU. With it, a machine that has no GPU can test how
// jobs are cut to fit one, and how their inputs are cached.
#pragma once

#include <algorithm>

#include "kernels/cpu/array.h"
#include "server/pool/arena.h"
#include "server/pool/devices.h"

namespace sortwire::test {

class SmallDevice : public server::Device {
 public:
  SmallDevice(std::string name, uint64_t memory_bytes)
      : name_(std::move(name)), memory_bytes_(memory_bytes), memory_(memory_bytes + kSpareBytes) {}

  server::DeviceKind kind() const override { return server::DeviceKind::kGpu; }
  server::DeviceStatus status() const override {
    server::DeviceStatus status{name_, "a stand-in"};
    arena_.describe(status);
    status.memory_bytes = memory_bytes_;
    return status;
  }
  bool fits(const JobShape& slab, server::WorkerKind /*worker*/) const override {
    return array_bytes(slab) <= memory_bytes_;
  }
  bool has_cached(const server::CacheableInput& input) const override { return arena_.has(input); }
  std::unique_ptr<server::Worker> make_worker(server::WorkerKind kind) override {
    return std::make_unique<Worker>(*this, cpu_->make_worker(kind));
  }

 private:
  // This covers the rounding of each array's size.
  static constexpr uint64_t kSpareBytes = 64 * server::Arena::kAlignment;

  struct Worker : server::Worker {
    Worker(SmallDevice& owner, std::unique_ptr<server::Worker> inner)
        : device(owner), real(std::move(inner)) {}

    server::Report run(const server::WorkerJob& work) override {
      if (!device.fits(work.job.shape, server::WorkerKind::kBulk))
        throw DeviceError("a slab does not fit its device");
      const uint64_t rounding = work.cacheable.size() * server::Arena::kAlignment;
      server::Arena::Lease lease(device.arena_, array_bytes(work.job.shape) + rounding, work.cacheable);
      server::WorkerJob on_device = work;
      for (const server::CacheableInput& input : work.cacheable) {
        const std::optional<server::Arena::Place> place = lease.place_of(input.id);
        if (place && !place->is_hit) std::ranges::copy(input.bytes, place->data);
        if (place) on_device.job.place(input.id, place->data);
      }
      server::Report report = real->run(on_device);
      report.devices = {device.name_};
      report.add(lease.keep_inputs());
      return report;
    }

    SmallDevice& device;
    std::unique_ptr<server::Worker> real;
  };

  const std::string name_;
  const uint64_t memory_bytes_;
  Bytes memory_;
  server::Arena arena_{{memory_.data(), memory_.size()}};
  const std::unique_ptr<server::Device> cpu_ = server::open_cpu();
};

}  // namespace sortwire::test

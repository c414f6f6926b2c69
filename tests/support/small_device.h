// Passes for a GPU with little memory, and sorts on the CPU. With it, a machine that has no GPU can test how
// jobs are cut to fit one.
#pragma once

#include "server/pool/devices.h"

namespace sortwire::test {

class SmallDevice : public server::Device {
 public:
  SmallDevice(std::string name, uint64_t memory_bytes)
      : name_(std::move(name)), memory_bytes_(memory_bytes) {}

  server::DeviceKind kind() const override { return server::DeviceKind::kGpu; }
  server::DeviceStatus status() const override { return {name_, "a stand-in", memory_bytes_}; }
  bool fits(const JobShape& slab, server::WorkerKind /*worker*/) const override {
    return array_bytes(slab) <= memory_bytes_;
  }
  std::unique_ptr<server::Worker> make_worker(server::WorkerKind kind) override {
    return std::make_unique<Worker>(*this, cpu_->make_worker(kind));
  }

 private:
  struct Worker : server::Worker {
    Worker(const SmallDevice& owner, std::unique_ptr<server::Worker> inner)
        : device(owner), real(std::move(inner)) {}

    server::Report run(const server::WorkerJob& work) override {
      if (!device.fits(work.job.shape, server::WorkerKind::kBulk))
        throw DeviceError("a slab does not fit its device");
      server::Report report = real->run(work);
      report.devices = {device.name_};
      return report;
    }

    const SmallDevice& device;
    std::unique_ptr<server::Worker> real;
  };

  const std::string name_;
  const uint64_t memory_bytes_;
  const std::unique_ptr<server::Device> cpu_ = server::open_cpu();
};

}  // namespace sortwire::test

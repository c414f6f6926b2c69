#pragma once

#include <array>
#include <string>

#include "kernels/cuda/primitives/workload.h"
#include "server/pool/arena.h"
#include "server/pool/cuda_handles.h"
#include "server/pool/device.h"
#include "server/pool/staging.h"

namespace sortwire::server {

struct Gpu {
  int ordinal;
  std::string name;
  cuda::DeviceLimits limits;

  void make_current() const { cuda::check(cudaSetDevice(ordinal), "select the device"); }
  uint64_t footprint(const JobShape& slab) const;
};

// Uploads a slab, sorts it and downloads the result, on a stream of its own.
class GpuWorker : public Worker {
 public:
  // The GPU must be the current device.
  GpuWorker(const Gpu& gpu, WorkerKind kind, Arena& arena);

  Report run(const WorkerJob& work) override;

 private:
  KernelSet run_stages(const WorkerJob& work, const Arena::Lease& lease);
  Report::Duration stage_time(size_t stage) const;

  const Gpu& gpu_;
  Arena& arena_;
  Stream stream_;
  Staging staging_;
  // They are recorded before the upload, the kernels and the download, and after them.
  std::array<Event, 4> marks_;
};

}  // namespace sortwire::server

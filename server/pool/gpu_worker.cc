#include "server/pool/gpu_worker.h"

#include <chrono>
#include <vector>

#include "kernels/cuda/engine.h"

namespace sortwire::server {
namespace {

static_assert(Arena::kAlignment == cuda::Scratch::kAlignment);

// A host job's twin in device memory, and the copies between the two.
struct Mirror {
  DeviceJob job;
  std::vector<Upload> uploads;

  // There is room for the largest result.
  Mirror(const WorkerJob& work, cuda::Scratch& memory, const Arena::Lease* lease = nullptr)
      : job{work.job.shape} {
    for (const JobArray& array : arrays_of(job.shape)) {
      if (array == kRowK) continue;
      const std::optional<Arena::Place> cached = lease == nullptr ? std::nullopt : lease->place_of(array);
      auto* copy = cached ? cached->data : memory.take<std::byte>(array.bytes());
      job.place(array, copy);
      if (!is_downloaded(array) && (!cached || !cached->is_hit)) uploads.push_back({copy, work.input(array)});
    }
  }

  static bool is_downloaded(const JobArray& array) { return array.is_result && array != kResultOffsets; }

  std::vector<Transfer> downloads(const HostJob& host, const std::vector<JobArray>& arrays) const {
    std::vector<Transfer> transfers;
    for (const JobArray& array : arrays) {
      if (is_downloaded(array))
        transfers.push_back({host.start_of(array), job.start_of(array), array.bytes()});
    }
    return transfers;
  }
};

}  // namespace

uint64_t Gpu::footprint(const JobShape& slab) const {
  cuda::Scratch counter;
  const Mirror mirror({.job = {slab}}, counter);
  cuda::enqueue(mirror.job, limits, counter, nullptr);
  return counter.bytes_needed();
}

GpuWorker::GpuWorker(const Gpu& gpu, WorkerKind kind, Arena& arena)
    : gpu_(gpu),
      arena_(arena),
      stream_(make_stream(kind)),
      staging_(kind == WorkerKind::kExpress ? kSmallJobBytes / 4 : 4 * kMiB, stream_.get()) {
  for (Event& mark : marks_) mark = make_event();
}

// The upload is the one read of each input byte.
Report GpuWorker::run(const WorkerJob& work) {
  const auto start = std::chrono::steady_clock::now();
  Arena::Lease lease(arena_, gpu_.footprint(work.job.shape), work.cacheable);
  Report report{.devices = {gpu_.name}, .queue_time = std::chrono::steady_clock::now() - start};
  try {
    gpu_.make_current();
    report.kernels = run_stages(work, lease);
    report.add(lease.keep_inputs());
    report.upload_time = stage_time(0);
    report.kernel_time = stage_time(1);
    report.download_time = stage_time(2);
  } catch (...) {
    // The lease must not pass to another worker while work still uses it. And an error that a second try
    // meets too is a sticky one.
    cudaStreamSynchronize(stream_.get());
    if (const cudaError_t error = cudaStreamSynchronize(stream_.get()))
      throw DeviceFault(gpu_.name, " has failed: ", cudaGetErrorString(error));
    throw;
  }
  return report;
}

KernelSet GpuWorker::run_stages(const WorkerJob& work, const Arena::Lease& lease) {
  const auto mark = [&](size_t i) {
    cuda::check(cudaEventRecord(marks_.at(i).get(), stream_.get()), "record an event");
  };
  cuda::Scratch scratch(lease.memory());
  const Mirror mirror(work, scratch, &lease);
  mark(0);
  staging_.upload(mirror.uploads);
  mark(1);
  const KernelSet kernels = cuda::enqueue(mirror.job, gpu_.limits, scratch, stream_.get());
  cuda::enqueue_index_shift(mirror.job, work.first_index, gpu_.limits, scratch, stream_.get());
  mark(2);
  if (work.job.shape.reports_sizes()) {
    staging_.download(mirror.downloads(work.job, {{kSizes, 1, sizeof(ResultSizes)}}));
    cuda::check(cudaStreamSynchronize(stream_.get()), "finish work on the device");
  }
  staging_.download(mirror.downloads(work.job, work.job.filled_arrays()));
  mark(3);
  cuda::check(cudaStreamSynchronize(stream_.get()), "finish work on the device");
  return kernels;
}

Report::Duration GpuWorker::stage_time(size_t stage) const {
  float milliseconds = 0;
  cuda::check(cudaEventElapsedTime(&milliseconds, marks_.at(stage).get(), marks_.at(stage + 1).get()),
              "read a timer");
  return std::chrono::duration_cast<Report::Duration>(std::chrono::duration<float, std::milli>(milliseconds));
}

}  // namespace sortwire::server

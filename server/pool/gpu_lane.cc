#include "server/pool/gpu_lane.h"

#include <chrono>
#include <vector>

#include "kernels/cuda/engine.h"

namespace sortwire::server {
namespace {

// A host job's twin in device memory, and the copies between the two.
struct Mirror {
  Job job;
  std::vector<Transfer> uploads;
  std::vector<Transfer> downloads;

  // There is room for the largest result, of which `result_count` entries are downloaded.
  Mirror(const Job& host, uint64_t result_count, cuda::Scratch& memory) : job{host.shape} {
    const JobShape& shape = host.shape;
    const auto input = [&]<typename T>(const T* source, uint64_t count) {
      T* copy = memory.take<T>(count);
      uploads.push_back({reinterpret_cast<std::byte*>(copy), reinterpret_cast<const std::byte*>(source),
                         count * sizeof(T)});
      return copy;
    };
    const auto result = [&](std::byte* target, uint64_t width) {
      auto* copy = memory.take<std::byte>(checked_multiply(shape.max_result_count(), width));
      downloads.push_back({target, copy, result_count * width});
      return copy;
    };
    if (shape.rows.is_ragged) job.row_offsets = input(host.row_offsets, shape.rows.count + 1);
    if (shape.has_result_offsets()) job.result_offsets = input(host.result_offsets, shape.rows.count + 1);
    for (size_t i = 0; i < shape.column_count(); ++i) {
      job.columns.push_back(
          {input(host.columns[i].input, checked_multiply(shape.rows.element_count, shape.width(i))),
           result(host.columns[i].result, shape.returns(i) ? shape.width(i) : 0)});
    }
    job.indices = result(host.indices, shape.index_width());
  }
};

}  // namespace

uint64_t Gpu::footprint(const JobShape& slab) const {
  cuda::Scratch counter;
  const Mirror mirror({slab, std::vector<Column>(slab.column_count())}, 0, counter);
  cuda::enqueue(mirror.job, limits, counter, nullptr);
  return counter.bytes_needed();
}

GpuLane::GpuLane(const Gpu& gpu, LaneKind kind, Arena& arena, CudaAllocator& allocator)
    : gpu_(gpu),
      arena_(arena),
      stream_(make_stream(kind)),
      staging_(allocator, kind == LaneKind::kExpress ? kSmallJobBytes / 4 : 4 * kMiB, stream_.get()) {
  for (Event& mark : marks_) mark = make_event();
}

// The upload is the one read of each input byte.
Report GpuLane::run(const Job& job, Inputs /*inputs*/) {
  const auto start = std::chrono::steady_clock::now();
  const Arena::Lease lease(arena_, gpu_.footprint(job.shape));
  Report report{.devices = {gpu_.name}, .queue_time = std::chrono::steady_clock::now() - start};
  try {
    gpu_.make_current();
    report.kernels = run_stages(job, lease.memory());
    report.upload_time = stage_time(0);
    report.kernel_time = stage_time(1);
    report.download_time = stage_time(2);
  } catch (...) {
    // The lease must not pass to another lane while work still uses it. And an error that a second try meets
    // too is a sticky one.
    cudaStreamSynchronize(stream_.get());
    if (const cudaError_t error = cudaStreamSynchronize(stream_.get()))
      throw DeviceFault(gpu_.name, " has failed: ", cudaGetErrorString(error));
    throw;
  }
  return report;
}

KernelSet GpuLane::run_stages(const Job& job, std::span<std::byte> memory) {
  const auto mark = [&](size_t i) {
    cuda::check(cudaEventRecord(marks_.at(i).get(), stream_.get()), "record an event");
  };
  cuda::Scratch scratch(memory);
  const Mirror mirror(job, job.result_count(), scratch);
  mark(0);
  staging_.upload(mirror.uploads);
  mark(1);
  const KernelSet kernels = cuda::enqueue(mirror.job, gpu_.limits, scratch, stream_.get());
  mark(2);
  staging_.download(mirror.downloads);
  mark(3);
  cuda::check(cudaStreamSynchronize(stream_.get()), "finish work on the device");
  return kernels;
}

Report::Duration GpuLane::stage_time(size_t stage) const {
  float milliseconds = 0;
  cuda::check(cudaEventElapsedTime(&milliseconds, marks_.at(stage).get(), marks_.at(stage + 1).get()),
              "read a timer");
  return std::chrono::duration_cast<Report::Duration>(std::chrono::duration<float, std::milli>(milliseconds));
}

}  // namespace sortwire::server

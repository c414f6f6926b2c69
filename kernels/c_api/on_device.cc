#include <algorithm>
#include <bit>

#include "kernels/c_api/decode.h"
#include "kernels/c_api/decode_sample.h"
#include "kernels/c_api/status.h"

#ifdef SORTWIRE_HAS_CUDA
#include "kernels/cuda/engine.h"

namespace sortwire::c_api {
namespace {

void enqueue_all(const DeviceJob& job, const cuda::DeviceLimits& device, cuda::Scratch& scratch,
                 cudaStream_t stream) {
  if (job.shape.has_result_offsets()) cuda::enqueue_top_k_offsets(job, scratch, stream);
  cuda::enqueue(job, device, scratch, stream);
}

void enqueue_all(const SampleJob& job, const cuda::DeviceLimits& device, cuda::Scratch& scratch,
                 cudaStream_t stream) {
  cuda::enqueue_sample(job, device, scratch, stream);
}

uint64_t bytes_needed(const auto& job) {
  cuda::Scratch counter;
  enqueue_all(job, cuda::current_device_limits(), counter, nullptr);
  return counter.bytes_needed();
}

void measure(const auto& job, size_t* bytes) {
  if (bytes == nullptr) throw InvalidArgument("bytes is null");
  *bytes = bytes_needed(job);
}

void enqueue_in(DeviceSpan memory, const auto& job, void* stream) {
  if (const uint64_t needed = bytes_needed(job); memory.size < needed)
    throw InvalidArgument("scratch_bytes is ", memory.size, "; this job needs ", needed);
  cuda::Scratch pieces(memory);
  enqueue_all(job, cuda::current_device_limits(), pieces, static_cast<cudaStream_t>(stream));
}

}  // namespace
}  // namespace sortwire::c_api

using namespace sortwire;

int sortwire_load_kernels(void) { return c_api::to_status(cuda::load_kernels); }

int sortwire_scratch_bytes(const sortwire_job* job, size_t* bytes) {
  return c_api::to_status([&] { c_api::measure(c_api::decode<Memory::kDevice>(job), bytes); });
}

int sortwire_enqueue(const sortwire_job* job, void* scratch, size_t scratch_bytes, void* stream) {
  return c_api::to_status([&] {
    const DeviceJob decoded = c_api::decode<Memory::kDevice>(job);
    const DeviceSpan memory{static_cast<std::byte*>(scratch), scratch_bytes};
    c_api::check_arrays(decoded, decoded.shape.max_result_count(), memory);
    c_api::enqueue_in(memory, decoded, stream);
  });
}

int sortwire_sample_scratch_bytes(const sortwire_sample* sample, size_t* bytes) {
  return c_api::to_status([&] { c_api::measure(c_api::decode_sample(sample), bytes); });
}

int sortwire_enqueue_sample(const sortwire_sample* sample, void* scratch, size_t scratch_bytes,
                            void* stream) {
  return c_api::to_status([&] {
    const SampleJob job = c_api::decode_sample(sample);
    const DeviceSpan memory{static_cast<std::byte*>(scratch), scratch_bytes};
    c_api::check_arrays(job, Memory::kDevice, memory);
    c_api::enqueue_in(memory, job, stream);
  });
}

int sortwire_enqueue_transpose(const void* input, void* result, uint64_t count, uint64_t rows,
                               uint64_t columns, uint64_t width, void* stream) {
  return c_api::to_status([&] {
    if (width > 8 || !std::has_single_bit(width))
      throw InvalidArgument("width is ", width, "; it must be 1, 2, 4 or 8");
    const uint64_t bytes = checked_multiply(checked_multiply(count, rows), checked_multiply(columns, width));
    if (bytes == 0) return;
    const auto [low, high] =
        std::minmax({reinterpret_cast<uintptr_t>(input), reinterpret_cast<uintptr_t>(result)});
    if (low == 0) throw InvalidArgument("input or result is null");
    if ((low | high) % width != 0)
      throw InvalidArgument("input or result is not aligned to ", width, " bytes");
    if (high - low < bytes) throw InvalidArgument("result overlaps input");
    cuda::enqueue_transpose(input, result, {count, rows, columns}, width, cuda::current_device_limits(),
                            static_cast<cudaStream_t>(stream));
  });
}
#else
int sortwire_load_kernels(void) {
  return sortwire::c_api::to_status(
      [] { throw sortwire::DeviceError("cannot use a GPU, since this library was built without nvcc"); });
}

int sortwire_scratch_bytes(const sortwire_job* /*job*/, size_t* /*bytes*/) { return sortwire_load_kernels(); }

int sortwire_enqueue(const sortwire_job* /*job*/, void* /*scratch*/, size_t /*scratch_bytes*/,
                     void* /*stream*/) {
  return sortwire_load_kernels();
}

int sortwire_sample_scratch_bytes(const sortwire_sample* /*sample*/, size_t* /*bytes*/) {
  return sortwire_load_kernels();
}

int sortwire_enqueue_sample(const sortwire_sample* /*sample*/, void* /*scratch*/, size_t /*scratch_bytes*/,
                            void* /*stream*/) {
  return sortwire_load_kernels();
}

int sortwire_enqueue_transpose(const void* /*input*/, void* /*result*/, uint64_t /*count*/, uint64_t /*rows*/,
                               uint64_t /*columns*/, uint64_t /*width*/, void* /*stream*/) {
  return sortwire_load_kernels();
}
#endif

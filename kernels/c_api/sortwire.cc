#include "kernels/c_api/sortwire.h"

#include <string>

#include "kernels/c_api/decode.h"
#include "kernels/cuda/engine.h"

namespace sortwire::c_api {
namespace {

thread_local std::string last_error;

template <typename Function>
int to_status(const Function& function) {
  try {
    function();
    return SORTWIRE_OK;
  } catch (const std::exception& error) {
    last_error = error.what();
    if (dynamic_cast<const InvalidArgument*>(&error) != nullptr) return SORTWIRE_INVALID_ARGUMENT;
    return dynamic_cast<const DeviceError*>(&error) != nullptr ? SORTWIRE_DEVICE_ERROR
                                                               : SORTWIRE_INTERNAL_ERROR;
  }
}

void enqueue_all(const DeviceJob& job, const cuda::DeviceLimits& device, cuda::Scratch& scratch,
                 cudaStream_t stream) {
  if (job.shape.has_result_offsets()) cuda::enqueue_top_k_offsets(job, scratch, stream);
  cuda::enqueue(job, device, scratch, stream);
}

uint64_t bytes_needed(const DeviceJob& job, const cuda::DeviceLimits& device) {
  cuda::Scratch counter;
  enqueue_all(job, device, counter, nullptr);
  return counter.bytes_needed();
}

}  // namespace
}  // namespace sortwire::c_api

using namespace sortwire;

int sortwire_scratch_bytes(const sortwire_job* job, size_t* bytes) {
  return c_api::to_status([&] {
    const DeviceJob decoded = c_api::decode(job);
    if (bytes == nullptr) throw InvalidArgument("bytes is null");
    *bytes = c_api::bytes_needed(decoded, cuda::current_device_limits());
  });
}

int sortwire_enqueue(const sortwire_job* job, void* scratch, size_t scratch_bytes, void* stream) {
  return c_api::to_status([&] {
    const DeviceJob decoded = c_api::decode(job);
    const DeviceSpan memory{static_cast<std::byte*>(scratch), scratch_bytes};
    c_api::check_arrays(decoded, memory);
    const cuda::DeviceLimits device = cuda::current_device_limits();
    if (const uint64_t needed = c_api::bytes_needed(decoded, device); scratch_bytes < needed) {
      throw InvalidArgument("scratch_bytes is ", scratch_bytes, "; this job needs ", needed);
    }
    cuda::Scratch pieces(memory);
    c_api::enqueue_all(decoded, device, pieces, static_cast<cudaStream_t>(stream));
  });
}

const char* sortwire_last_error(void) { return c_api::last_error.c_str(); }

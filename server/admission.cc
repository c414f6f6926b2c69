#include "server/admission.h"

#include <algorithm>

#include "kernels/core/sizes.h"

namespace sortwire::server {

bool Admission::is_large(uint64_t bytes) const {
  return bytes > std::min(4 * kMiB, budget_ - large_job_budget());
}

Admission::Reservation Admission::reserve(uint64_t bytes) {
  if (bytes > large_job_budget()) {
    throw TooLarge(
        "the job needs ", format_bytes(bytes), " for its input, result and scratch, and this server allows ",
        format_bytes(large_job_budget()), "; send fewer rows at once, or raise the server's --host-memory");
  }
  const uint64_t large_bytes = is_large(bytes) ? bytes : 0;
  const std::lock_guard lock(mutex_);
  if (is_draining_) throw Unavailable("the server is shutting down");
  if (bytes > budget_ - bytes_in_use_ || large_bytes > large_job_budget() - large_job_bytes_) {
    throw Unavailable("the server is busy: the job needs ", format_bytes(bytes), ", and other jobs hold ",
                      format_bytes(bytes_in_use_), " of ", format_bytes(budget_), "; retry shortly");
  }
  bytes_in_use_ += bytes;
  large_job_bytes_ += large_bytes;
  ++jobs_;
  return {*this, bytes};
}

void Admission::release(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  bytes_in_use_ -= bytes;
  if (is_large(bytes)) large_job_bytes_ -= bytes;
  --jobs_;
  released_.notify_all();
}

bool Admission::drain(std::chrono::milliseconds grace) {
  std::unique_lock lock(mutex_);
  is_draining_ = true;
  return released_.wait_for(lock, grace, [&] { return jobs_ == 0; });
}

uint64_t Admission::bytes_in_use() const {
  const std::lock_guard lock(mutex_);
  return bytes_in_use_;
}

}  // namespace sortwire::server

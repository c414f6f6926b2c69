#include "server/jobs/admission.h"

#include <algorithm>

#include "kernels/core/sizes.h"

namespace sortwire::server {

using namespace std::chrono_literals;

Admission::Admission(uint64_t budget, uint64_t buffer_budget, uint64_t max_job_bytes, uint64_t max_buffers)
    : budget_(budget),
      buffer_budget_(std::min(buffer_budget, large_job_budget())),
      max_job_bytes_(std::min(max_job_bytes, large_job_budget())),
      max_buffers_(max_buffers) {}

Admission::Reservation Admission::reserve(uint64_t bytes, uint64_t bytes_held) {
  const bool is_small = bytes <= std::min(4 * kMiB, budget_ - large_job_budget());
  if (const uint64_t all = checked_add(bytes, bytes_held);
      all > max_job_bytes_ && (!is_small || bytes > max_job_bytes_)) {
    throw TooLarge("the job needs ", format_bytes(all),
                   " for its input, result and scratch, and this server allows ",
                   format_bytes(max_job_bytes_), "; send less in one call, or raise the server's ",
                   max_job_bytes_ < large_job_budget() ? "--max-job-memory" : "--host-memory");
  }
  const std::lock_guard lock(mutex_);
  return take(bytes, is_small ? Use::kSmallJob : Use::kLargeJob);
}

Admission::Reservation Admission::reserve_buffer(uint64_t bytes) {
  if (bytes > buffer_budget_) {
    throw TooLarge("the buffer needs ", format_bytes(bytes), ", and this server allows ",
                   format_bytes(buffer_budget_), " for all buffers; raise its --buffer-memory");
  }
  const std::lock_guard lock(mutex_);
  if (buffers_.count == max_buffers_ || bytes > buffer_budget_ - buffers_.bytes) {
    throw Unavailable("the server is busy: the buffer needs ", format_bytes(bytes), ", and ", buffers_.count,
                      " others hold ", format_bytes(buffers_.bytes), "; the limits are ", max_buffers_,
                      " and ", format_bytes(buffer_budget_));
  }
  return take(bytes, Use::kBuffer);
}

Admission::Tally& Admission::tally_of(Use use) {
  if (use == Use::kBuffer) return buffers_;
  return use == Use::kSmallJob ? small_jobs_ : large_jobs_;
}

bool Admission::has_room(uint64_t bytes, Use use) const {
  const bool is_in_own_part =
      use == Use::kSmallJob && small_jobs_.bytes + bytes <= budget_ - large_job_budget();
  const uint64_t wanted = bytes + (turn_.comes_before(bytes) && !is_in_own_part ? turn_.bytes : 0);
  return total_bytes() + wanted <= budget_ &&
         (use == Use::kSmallJob || large_jobs_.bytes + buffers_.bytes + wanted <= large_job_budget());
}

void Admission::give_turn(uint64_t bytes) {
  const Clock::time_point now = Clock::now();
  if (!turn_.is_taken_by(bytes)) turn_.since = now;
  turn_.bytes = std::max(turn_.bytes, bytes);
  // A client that backs off returns within about twice the time that it has waited already.
  turn_.until = now + std::clamp<Clock::duration>(2 * (now - turn_.since), 500ms, 7s);
  // Buffers may stay for hours, so there is no sense in holding up others once only they are in the way.
  if (large_jobs_.count == 0 && buffers_.bytes + bytes > large_job_budget()) turn_ = {};
}

Admission::Reservation Admission::take(uint64_t bytes, Use use) {
  if (is_draining_) throw Unavailable("the server is shutting down");
  if (turn_.bytes != 0 && Clock::now() >= turn_.until) turn_ = {};
  if (!has_room(bytes, use)) {
    const bool is_next = !turn_.comes_before(bytes);
    if (is_next && use != Use::kSmallJob) give_turn(bytes);
    throw Unavailable("the server is busy: the call needs ", format_bytes(bytes), ", and others hold ",
                      format_bytes(total_bytes()), " of ", format_bytes(budget_),
                      is_next ? "" : ", with a larger one next in turn", "; retry shortly");
  }
  if (turn_.is_taken_by(bytes)) turn_ = {};
  ++tally_of(use).count;
  tally_of(use).bytes += bytes;
  return {*this, bytes, use};
}

void Admission::release(uint64_t bytes, Use use) {
  const std::lock_guard lock(mutex_);
  --tally_of(use).count;
  tally_of(use).bytes -= bytes;
  // The job whose turn it is may have given up. A smaller one that retries by default outlasts this wait.
  if (turn_.bytes != 0 && has_room(turn_.bytes, Use::kLargeJob)) {
    turn_.until = std::min(turn_.until, Clock::now() + 1s);
  }
  if (is_draining_) released_.notify_all();
}

bool Admission::drain(std::chrono::milliseconds grace, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  is_draining_ = true;
  return released_.wait_for(lock, stop, grace, [&] { return small_jobs_.count + large_jobs_.count == 0; });
}

uint64_t Admission::bytes_in_use() const {
  const std::lock_guard lock(mutex_);
  return total_bytes();
}

uint64_t Admission::buffer_bytes_in_use() const {
  const std::lock_guard lock(mutex_);
  return buffers_.bytes;
}

}  // namespace sortwire::server

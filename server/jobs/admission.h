// The server's budget of host memory. A job reserves all that it will need in one step, or is refused at
// once, so no job ever waits for memory while holding some.
//
// Smaller jobs could then keep a large one out for ever. So the largest job that was refused has the next
// turn: for as long as it keeps retrying, smaller ones are admitted only if they leave room for it.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <stop_token>
#include <utility>

namespace sortwire::server {

class Admission {
  using Clock = std::chrono::steady_clock;
  enum class Use : uint8_t { kSmallJob, kLargeJob, kBuffer };

 public:
  class Reservation {
   public:
    Reservation(Reservation&& other) noexcept
        : owner_(std::exchange(other.owner_, nullptr)), bytes_(other.bytes_), use_(other.use_) {}
    Reservation& operator=(Reservation&&) = delete;
    ~Reservation() {
      if (owner_ != nullptr) owner_->release(bytes_, use_);
    }

    uint64_t bytes() const { return bytes_; }

   private:
    friend class Admission;
    Reservation(Admission& owner, uint64_t bytes, Use use) : owner_(&owner), bytes_(bytes), use_(use) {}

    Admission* owner_;
    uint64_t bytes_;
    Use use_;
  };

  // `buffer_budget` is the part of the budget that buffers may take.
  explicit Admission(uint64_t budget, uint64_t buffer_budget = 0, uint64_t max_job_bytes = UINT64_MAX,
                     uint64_t max_buffers = UINT64_MAX);

  // These throw TooLarge if the bytes can never fit, and Unavailable if they do not fit now.
  // `bytes_held` is what the job has already, the buffers that it uses included, and so cannot wait to see
  // freed.
  Reservation reserve(uint64_t bytes, uint64_t bytes_held = 0);
  Reservation reserve_buffer(uint64_t bytes);

  // Refuses new jobs and buffers from now on. Returns whether the jobs in progress ended within the grace
  // period, and before a request to stop.
  bool drain(std::chrono::milliseconds grace, const std::stop_token& stop = {});

  uint64_t budget() const { return budget_; }
  uint64_t max_job_bytes() const { return max_job_bytes_; }
  uint64_t buffer_budget() const { return buffer_budget_; }
  uint64_t bytes_in_use() const;
  uint64_t buffer_bytes_in_use() const;

 private:
  struct Tally {
    uint64_t count = 0;
    uint64_t bytes = 0;
  };

  // A retry is known by its size, which is about the same.
  struct Turn {
    uint64_t bytes = 0;
    Clock::time_point since = {};
    Clock::time_point until = {};

    bool comes_before(uint64_t other) const { return other < bytes - bytes / 64; }
    bool is_taken_by(uint64_t other) const { return !comes_before(other) && other <= bytes + bytes / 64; }
  };

  // Large jobs and buffers share this much. The rest is kept for small jobs.
  uint64_t large_job_budget() const { return budget_ - budget_ / 16; }

  // These need the lock.
  Tally& tally_of(Use use);
  uint64_t total_bytes() const { return small_jobs_.bytes + large_jobs_.bytes + buffers_.bytes; }
  bool has_room(uint64_t bytes, Use use) const;
  void give_turn(uint64_t bytes);
  Reservation take(uint64_t bytes, Use use);

  void release(uint64_t bytes, Use use);

  const uint64_t budget_;
  const uint64_t buffer_budget_;
  const uint64_t max_job_bytes_;
  const uint64_t max_buffers_;
  mutable std::mutex mutex_;
  std::condition_variable_any released_;
  Tally small_jobs_;
  Tally large_jobs_;
  Tally buffers_;
  Turn turn_;
  bool is_draining_ = false;
};

}  // namespace sortwire::server

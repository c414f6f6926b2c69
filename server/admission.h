// The server's budget of host memory. A job reserves all that it will need in one step, or is refused at
// once, so no job ever waits for memory while holding some.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <utility>

namespace sortwire::server {

class Admission {
 public:
  class Reservation {
   public:
    Reservation(Reservation&& other) noexcept
        : owner_(std::exchange(other.owner_, nullptr)), bytes_(other.bytes_) {}
    Reservation& operator=(Reservation&&) = delete;
    ~Reservation() {
      if (owner_ != nullptr) owner_->release(bytes_);
    }

   private:
    friend class Admission;
    Reservation(Admission& owner, uint64_t bytes) : owner_(&owner), bytes_(bytes) {}

    Admission* owner_;
    uint64_t bytes_;
  };

  explicit Admission(uint64_t budget) : budget_(budget) {}

  // Throws TooLarge if the bytes can never fit, and Unavailable if they do not fit now.
  Reservation reserve(uint64_t bytes);

  // Refuses new jobs from now on. Returns whether those in progress ended within the grace period.
  bool drain(std::chrono::milliseconds grace);

  uint64_t budget() const { return budget_; }
  // Large jobs share this much. The rest is kept for small ones.
  uint64_t large_job_budget() const { return budget_ - budget_ / 16; }
  uint64_t bytes_in_use() const;

 private:
  bool is_large(uint64_t bytes) const;
  void release(uint64_t bytes);

  const uint64_t budget_;
  mutable std::mutex mutex_;
  std::condition_variable released_;
  uint64_t bytes_in_use_ = 0;
  uint64_t large_job_bytes_ = 0;
  uint64_t jobs_ = 0;
  bool is_draining_ = false;
};

}  // namespace sortwire::server

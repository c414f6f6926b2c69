// The server's budget of host memory. A job reserves all that it will need in one step, and waits for its
// turn if that does not fit now.
//
// The client whose jobs hold least has the next turn, and one client's jobs go in the order of their arrival.
// A job that waits holds back those behind it, or smaller ones could keep it out for ever. But it lets them
// pass while it is kept out by memory that is not about to come back, such as a buffer's or a stalled
// upload's.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/memory/holdings.h"

namespace sortwire::server {

class Admission {
  using Duration = std::chrono::milliseconds;

 public:
  struct Limits {
    uint64_t memory;
    // These two are parts of `memory`.
    uint64_t buffer_memory = 0;
    uint64_t job_memory = UINT64_MAX;
    uint64_t buffers = UINT64_MAX;
    uint64_t waiting_jobs = UINT64_MAX;
    // A call with this much lag loses its memory to a job that needs it.
    Duration lag = std::chrono::seconds(10);
  };

  struct Need {
    uint64_t bytes;
    // The size of each buffer that the job names, and so keeps open while it waits.
    std::map<const void*, uint64_t> buffers = {};

    uint64_t buffer_bytes() const;
  };

  class Reservation {
   public:
    Reservation(Admission& owner, Holdings::Place holding) : owner_(owner), holding_(holding) {}
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() { owner_.release(holding_); }

    // It never waits, and throws Unavailable if it would have to.
    void resize(const Need& need) { owner_.resize(holding_, need); }

   private:
    Admission& owner_;
    Holdings::Place holding_;
  };

  // Gets the reservation, or else the reason why there is none. Any thread may call it, and it must not
  // throw.
  using OnTurn = std::function<void(std::shared_ptr<Reservation>, std::exception_ptr)>;

  explicit Admission(const Limits& limits);

  // Returns null unless the job can start at once. Throws TooLarge if it can never fit.
  std::shared_ptr<Reservation> try_reserve(const Need& need, const std::shared_ptr<Holder>& holder);
  // It is for a job that could not start at once.
  void wait(Need need, const std::shared_ptr<Holder>& holder, Duration longest_wait, OnTurn on_turn);
  void stop_waiting(const Holder& holder);

  // A buffer never waits, since the client may close another only after this answer. Throws TooLarge if it
  // can never fit, and Unavailable if it does not fit now.
  std::shared_ptr<Reservation> reserve_buffer(uint64_t bytes, const std::shared_ptr<Holder>& holder);

  // Tells it that this much time has passed. It ends waits that are hopeless or too long, and evicts holders
  // that keep jobs out unfairly.
  void pass_time(Duration time);

  const Limits& limits() const { return limits_; }
  uint64_t bytes_in_use() const;
  uint64_t buffer_bytes_in_use() const;
  uint64_t waiting_count() const;

 private:
  struct Waiter {
    Need need;
    Holding holding;
    Duration longest_wait;
    OnTurn on_turn;
    const Holder* holder;
    uint64_t number;
    // What was reserved before this time is not about to come back.
    Duration lasting_before;
    // When it has held others back for so long, what is reserved by then counts as lasting too.
    Duration patience;
    Duration time_holding_back{};
    bool holds_back = false;
  };

  class Lock;

  // Large jobs and buffers share this much. The rest is kept for small jobs.
  uint64_t large_job_budget() const { return limits_.memory - limits_.memory / 16; }
  // Throws TooLarge.
  Use use_of(const Need& need) const;

  // These need the lock.
  uint64_t shortfall(const Tally& held, uint64_t bytes, Use use) const;
  bool has_room(const Holding& wanted) const {
    return shortfall(holdings_.all(), wanted.bytes, wanted.use) == 0;
  }
  bool is_in_own_part(const Holding& wanted) const;
  bool will_soon_have_room(const Waiter& waiter) const;
  std::shared_ptr<Reservation> grant(Holding holding);
  void give_turns(Lock& lock);
  void refuse(Lock& lock, std::list<Waiter>::iterator waiter, const std::string& reason);
  void limit_waiters(Lock& lock);
  void refuse_deadlocked(Lock& lock);
  void evict_for_waiters(Lock& lock);

  void release(Holdings::Place holding);
  void resize(Holdings::Place holding, const Need& need);

  Limits limits_;
  mutable std::mutex mutex_;
  Duration now_{};
  Holdings holdings_;
  // They are in the order of their turns.
  std::list<Waiter> waiters_;
  uint64_t waiters_ever_ = 0;
};

}  // namespace sortwire::server

#include "server/memory/admission.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "kernels/core/sizes.h"

namespace sortwire::server {
namespace {

using namespace std::chrono_literals;

// Most jobs end within this time.
constexpr auto kShortJob = 1s;
// A job that has waited so long takes memory from a client that has more than its share: first from calls
// that lag, and then from any.
constexpr auto kWaitBeforeEvicting = 2s;
constexpr auto kWaitBeforeEvictingAny = 30s;

uint64_t excess(uint64_t bytes, uint64_t limit) { return bytes - std::min(bytes, limit); }

}  // namespace

// Calls and buffers have locks of their own, and may release memory as they end. So what is to be done to
// them is put off until the lock has been let go.
class Admission::Lock {
 public:
  explicit Lock(Admission& owner) : owner_(owner), lock_(owner.mutex_) {}
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    lock_.unlock();
    for (Holder* victim : victims_) victim->evict();
    for (Turn& turn : turns_) turn.on_turn(std::move(turn.reservation), turn.error);
  }

  void end_wait(std::list<Waiter>::iterator waiter, std::shared_ptr<Reservation> reservation,
                std::exception_ptr error) {
    turns_.push_back({std::move(waiter->on_turn), std::move(reservation), std::move(error)});
    owner_.waiters_.erase(waiter);
  }

  // Returns whether it found anything to evict.
  bool evict_for(const Holdings::Claim& claim) {
    victims_ = owner_.holdings_.choose_victims(claim, holders_);
    return !victims_.empty();
  }

 private:
  struct Turn {
    OnTurn on_turn;
    std::shared_ptr<Reservation> reservation;
    std::exception_ptr error;
  };

  Admission& owner_;
  std::vector<Turn> turns_;
  std::vector<std::shared_ptr<Holder>> holders_;
  std::vector<Holder*> victims_;
  std::unique_lock<std::mutex> lock_;
};

uint64_t Admission::Need::buffer_bytes() const {
  uint64_t total = 0;
  for (const auto& [buffer, size] : buffers) total += size;
  return total;
}

Admission::Admission(const Limits& limits) : limits_(limits) {
  limits_.buffer_memory = std::min(limits.buffer_memory, large_job_budget());
  limits_.job_memory = std::min(limits.job_memory, large_job_budget());
}

Use Admission::use_of(const Need& need) const {
  const bool is_small = need.bytes <= std::min(4 * kMiB, limits_.memory - large_job_budget());
  const uint64_t all = checked_add(need.bytes, need.buffer_bytes());
  if ((is_small ? need.bytes : all) > limits_.job_memory) {
    throw TooLarge("the job needs ", format_bytes(all),
                   " for its input, result and scratch, and this server allows ",
                   format_bytes(limits_.job_memory), "; send less in one call, or raise the server's ",
                   limits_.job_memory < large_job_budget() ? "--max-job-memory" : "--host-memory");
  }
  return is_small ? Use::kSmallJob : Use::kLargeJob;
}

uint64_t Admission::shortfall(const Tally& held, uint64_t bytes, Use use) const {
  const uint64_t large = use == Use::kSmallJob ? 0 : held.large_jobs + held.buffers + bytes;
  return std::max(excess(held.total() + bytes, limits_.memory), excess(large, large_job_budget()));
}

bool Admission::is_in_own_part(const Holding& wanted) const {
  return wanted.use == Use::kSmallJob &&
         holdings_.all().small_jobs + wanted.bytes <= limits_.memory - large_job_budget();
}

bool Admission::will_soon_have_room(const Waiter& waiter) const {
  return shortfall(holdings_.lasting(waiter.lasting_before), waiter.holding.bytes, waiter.holding.use) == 0;
}

std::shared_ptr<Admission::Reservation> Admission::grant(Holding holding) {
  holding.since = now_;
  return std::make_shared<Reservation>(*this, holdings_.add(std::move(holding)));
}

std::shared_ptr<Admission::Reservation> Admission::try_reserve(const Need& need,
                                                               const std::shared_ptr<Holder>& holder) {
  Holding wanted{need.bytes, use_of(need), holder->client(), holder};
  const std::lock_guard lock(mutex_);
  return has_room(wanted) && (waiters_.empty() || is_in_own_part(wanted)) ? grant(std::move(wanted))
                                                                          : nullptr;
}

void Admission::wait(Need need, const std::shared_ptr<Holder>& holder, Duration longest_wait,
                     OnTurn on_turn) {
  Lock lock(*this);
  Holding wanted{need.bytes, use_of(need), holder->client(), holder, now_};
  const uint64_t number = waiters_ever_++;
  waiters_.push_back({std::move(need), std::move(wanted), longest_wait, std::move(on_turn), holder.get(),
                      number, now_ - kShortJob, kShortJob});
  give_turns(lock);
  const auto waiter = std::ranges::find(waiters_, number, &Waiter::number);
  if (waiter != waiters_.end() && longest_wait == 0ms) refuse(lock, waiter, "it may not wait");
  limit_waiters(lock);
  give_turns(lock);
}

void Admission::stop_waiting(const Holder& holder) {
  Lock lock(*this);
  const auto waiter = std::ranges::find(waiters_, &holder, &Waiter::holder);
  if (waiter == waiters_.end()) return;
  lock.end_wait(waiter, nullptr, std::make_exception_ptr(Cancelled("the call has ended")));
  give_turns(lock);
}

void Admission::give_turns(Lock& lock) {
  const auto place_of = [&](const Waiter& waiter) {
    return std::pair(holdings_.of(waiter.holding.client).jobs(), waiter.number);
  };
  while (!waiters_.empty()) {
    waiters_.sort([&](const Waiter& a, const Waiter& b) { return place_of(a) < place_of(b); });
    bool is_held_back = false;
    const auto next = std::ranges::find_if(waiters_, [&](Waiter& waiter) {
      if (has_room(waiter.holding) && (!is_held_back || is_in_own_part(waiter.holding))) return true;
      waiter.holds_back = !is_held_back && will_soon_have_room(waiter);
      is_held_back = is_held_back || waiter.holds_back;
      return false;
    });
    if (next == waiters_.end()) return;
    lock.end_wait(next, grant(next->holding), nullptr);
  }
}

void Admission::refuse(Lock& lock, std::list<Waiter>::iterator waiter, const std::string& reason) {
  lock.end_wait(waiter, nullptr,
                std::make_exception_ptr(
                    Unavailable("the server is busy: the call needs ", format_bytes(waiter->holding.bytes),
                                ", others hold ", format_bytes(holdings_.all().total()), " of ",
                                format_bytes(limits_.memory), ", and ", reason, "; retry shortly")));
}

// The client with the most waiting jobs loses its newest.
void Admission::limit_waiters(Lock& lock) {
  if (waiters_.size() <= limits_.waiting_jobs) return;
  std::map<std::string, uint64_t> counts;
  for (const Waiter& waiter : waiters_) ++counts[waiter.holding.client];
  const auto weight = [&](const Waiter& waiter) {
    return std::pair(counts[waiter.holding.client], waiter.number);
  };
  refuse(lock, std::ranges::max_element(waiters_, {}, weight),
         concat(limits_.waiting_jobs, " jobs wait already"));
}

// Jobs that keep buffers open while they wait could be in each other's way for ever. The first one stays.
void Admission::refuse_deadlocked(Lock& lock) {
  const Holding* first = nullptr;
  Need kept{};
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    const auto waiter = next++;
    if (waiter->need.buffers.empty()) continue;
    Need with_it = kept;
    with_it.buffers.insert(waiter->need.buffers.begin(), waiter->need.buffers.end());
    if (first != nullptr && shortfall({.buffers = with_it.buffer_bytes()}, first->bytes, first->use) != 0) {
      refuse(lock, waiter, "its buffers keep out an earlier job");
      continue;
    }
    if (first == nullptr) first = &waiter->holding;
    kept = std::move(with_it);
  }
}

void Admission::evict_for_waiters(Lock& lock) {
  // Of the jobs of one client, the first that lacks room speaks for all.
  std::set<std::string> heard;
  for (const Waiter& waiter : waiters_) {
    const Holding& wanted = waiter.holding;
    const Duration waited = now_ - wanted.since;
    if (waited < kWaitBeforeEvicting || has_room(wanted) || !heard.insert(wanted.client).second) continue;
    const bool has_evicted =
        lock.evict_for({.client = wanted.client,
                        .size_of = &Holding::bytes,
                        .size = wanted.bytes,
                        .shortfall = shortfall(holdings_.all(), wanted.bytes, wanted.use),
                        .budget = large_job_budget(),
                        .stalled_lag = limits_.lag,
                        .greedy_lag = waited < kWaitBeforeEvictingAny ? kShortJob : 0s});
    if (has_evicted) return;
  }
}

void Admission::pass_time(Duration time) {
  Lock lock(*this);
  now_ += time;
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    const auto waiter = next++;
    if (waiter->holds_back) waiter->time_holding_back += time;
    if (now_ - waiter->holding.since > waiter->longest_wait) {
      refuse(lock, waiter, "it may wait no longer");
    } else if (waiter->time_holding_back >= waiter->patience) {
      // Its patience doubles, so that in the end it outlasts jobs of any length.
      waiter->lasting_before = now_;
      waiter->time_holding_back = {};
      waiter->patience *= 2;
    }
  }
  refuse_deadlocked(lock);
  give_turns(lock);
  evict_for_waiters(lock);
}

std::shared_ptr<Admission::Reservation> Admission::reserve_buffer(uint64_t bytes,
                                                                  const std::shared_ptr<Holder>& holder) {
  if (bytes > limits_.buffer_memory) {
    throw TooLarge("the buffer needs ", format_bytes(bytes), ", and this server allows ",
                   format_bytes(limits_.buffer_memory), " for all buffers; raise its --buffer-memory");
  }
  const Holding wanted{bytes, Use::kBuffer, holder->client(), holder};
  while (true) {
    Lock lock(*this);
    const Tally& held = holdings_.all();
    const uint64_t lacking = excess(held.buffers + bytes, limits_.buffer_memory);
    const bool are_too_many = holdings_.buffer_count() == limits_.buffers;
    if (lacking == 0 && !are_too_many && has_room(wanted)) return grant(wanted);
    const auto size_of = [=](const Holding& other) -> uint64_t {
      return other.use != Use::kBuffer ? 0 : are_too_many ? 1 : other.bytes;
    };
    if (lock.evict_for({wanted.client, size_of, size_of(wanted), are_too_many ? 1 : lacking,
                        are_too_many ? limits_.buffers : limits_.buffer_memory}))
      continue;
    throw Unavailable("the server is busy: the buffer needs ", format_bytes(bytes), ", ",
                      holdings_.buffer_count(), " others hold ", format_bytes(held.buffers),
                      ", and jobs hold ", format_bytes(held.jobs()), "; the limits are ", limits_.buffers,
                      " and ", format_bytes(limits_.buffer_memory));
  }
}

void Admission::release(Holdings::Place holding) {
  Lock lock(*this);
  holdings_.remove(holding);
  give_turns(lock);
}

void Admission::resize(Holdings::Place holding, const Need& need) {
  const Use use = use_of(need);
  Lock lock(*this);
  Tally others = holdings_.all();
  others[holding->use] -= holding->bytes;
  if (need.bytes > holding->bytes && shortfall(others, need.bytes, use) != 0)
    throw Unavailable(
        "the server is busy: the call's longest row needs more memory than is free; retry shortly");
  holdings_.resize(holding, need.bytes, use);
  give_turns(lock);
}

uint64_t Admission::bytes_in_use() const {
  const std::lock_guard lock(mutex_);
  return holdings_.all().total();
}

uint64_t Admission::buffer_bytes_in_use() const {
  const std::lock_guard lock(mutex_);
  return holdings_.all().buffers;
}

uint64_t Admission::waiting_count() const {
  const std::lock_guard lock(mutex_);
  return waiters_.size();
}

}  // namespace sortwire::server

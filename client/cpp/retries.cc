#include "client/cpp/retries.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>

namespace sortwire::client {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr milliseconds kPatienceWithoutDeadline = 1min;
constexpr milliseconds kFirstPause = 50ms;
constexpr milliseconds kFirstWaitInLine = 250ms;

milliseconds doubled(milliseconds first, int times) { return first * (int64_t{1} << std::min(times, 16)); }

// Clients that were refused together should not return together.
milliseconds with_jitter(milliseconds pause) {
  thread_local std::minstd_rand random(std::random_device{}());
  return pause * std::uniform_int_distribution(75, 125)(random) / 100;
}

}  // namespace

milliseconds Retries::time_left() const {
  const Clock::time_point end =
      context_.has_deadline() ? context_.deadline : start_ + kPatienceWithoutDeadline;
  return std::max(std::chrono::ceil<milliseconds>(end - Clock::now()), 0ms);
}

// Another replica may have room now. If none has, the call stays in each one's line for longer and longer.
std::optional<milliseconds> Retries::longest_wait() const {
  if (has_replicas_)
    return busy_attempts_ == 0 ? 0ms : std::min(doubled(kFirstWaitInLine, busy_attempts_ - 1), time_left());
  return context_.has_deadline() ? std::nullopt : std::optional(time_left());
}

void Retries::start_again() {
  start_ = Clock::now();
  busy_attempts_ = unanswered_attempts_ = 0;
}

bool Retries::pause(bool was_busy) {
  if (was_busy) unanswered_attempts_ = 0;
  milliseconds pause = was_busy ? std::min<milliseconds>(doubled(kFirstPause, busy_attempts_++), 1s)
                                : std::min<milliseconds>(doubled(kFirstPause, unanswered_attempts_++), 5s);
  if (!was_busy && unanswered_attempts_ >= max_attempts_) return false;
  pause = with_jitter(pause);
  if (was_busy || context_.has_deadline()) {
    if (time_left() < 2 * kFirstPause) return false;
    pause = std::min(pause, time_left() / 2);
  }
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, context_.stop, pause, [] { return false; });
  return true;
}

}  // namespace sortwire::client

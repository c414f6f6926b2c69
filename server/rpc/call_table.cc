#include "server/rpc/call_table.h"

#include <algorithm>
#include <condition_variable>

#include "proto/limits.h"
#include "server/rpc/grpc_call.h"

namespace sortwire::server {

using namespace std::chrono_literals;

CallTable::CallTable(const Settings& settings, WhenFull when_full)
    : when_full_(when_full),
      max_calls_(settings.max_calls),
      // By default the machine has a third as much again as the budget.
      max_in_transit_(when_full == WhenFull::kEndTheOldest
                          ? 64
                          : settings.max_in_transit.value_or(
                                std::max<uint64_t>(256, settings.host_memory / 4 / wire::kMaxMessageBytes))),
      timekeeper_([this, tick = std::min(settings.idle_timeout / 8, 1000ms)](const std::stop_token& stop) {
        keep_time(stop, tick);
      }) {}

CallTable::Entry::Entry(CallTable& table, std::weak_ptr<GrpcCall> call) : table_(table) {
  const std::lock_guard lock(table_.mutex_);
  if (table_.is_closed_) throw Unavailable("the server is shutting down");
  if (table_.when_full_ == WhenFull::kRefuse) {
    if (table_.in_progress() >= table_.max_calls_)
      throw Unavailable("the server is busy: its --max-calls is ", table_.max_calls_, "; retry shortly");
    if (table_.in_transit() >= table_.max_in_transit_)
      throw Unavailable("the server is busy: its --max-in-transit is ", table_.max_in_transit_,
                        "; retry shortly");
  }
  place_ = table_.calls_.insert(table_.calls_.end(), {std::move(call), State::kArriving});
  ++table_.count_of(State::kArriving);
}

CallTable::Entry::~Entry() {
  const std::lock_guard lock(table_.mutex_);
  --table_.count_of(place_->state);
  table_.calls_.erase(place_);
}

void CallTable::Entry::set_state(State state) {
  if (state == place_->state) return;
  const std::lock_guard lock(table_.mutex_);
  --table_.count_of(std::exchange(place_->state, state));
  ++table_.count_of(state);
}

void CallTable::make_room() {
  if (when_full_ == WhenFull::kRefuse) return;
  std::unique_lock lock(mutex_);
  if (in_transit() < max_in_transit_ && in_progress() < max_calls_) return;
  const State crowded = in_transit() < max_in_transit_ ? State::kServed : State::kArriving;
  const auto oldest = std::ranges::find(calls_, crowded, &Row::state);
  if (oldest == calls_.end()) return;
  const std::shared_ptr<GrpcCall> call = oldest->call.lock();
  lock.unlock();
  call->cut_off(std::make_exception_ptr(Unavailable("the server is busy, and ended its oldest health call")));
}

bool CallTable::has_replies_to_send() {
  const std::lock_guard lock(mutex_);
  return count_of(State::kReplying) > 0;
}

std::vector<std::shared_ptr<GrpcCall>> CallTable::calls() {
  std::vector<std::shared_ptr<GrpcCall>> calls;
  const std::lock_guard lock(mutex_);
  // A call has its entry only until its end is handled, which holds a reference.
  std::ranges::transform(calls_, std::back_inserter(calls), [](const Row& row) { return row.call.lock(); });
  return calls;
}

void CallTable::close(const std::exception_ptr& error) {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  for (const auto& call : calls()) call->cut_off(error);
}

// It counts ticks and reads no clock, so a server that was itself paused blames no client.
void CallTable::keep_time(const std::stop_token& stop, std::chrono::milliseconds tick) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  while (!never.wait_for(lock, stop, tick, [&] { return stop.stop_requested(); })) {
    for (const auto& call : calls()) call->watch(tick);
  }
}

}  // namespace sortwire::server

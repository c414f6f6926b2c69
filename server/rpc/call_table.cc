#include "server/rpc/call_table.h"

#include <algorithm>
#include <condition_variable>

#include "proto/limits.h"
#include "server/rpc/grpc_call.h"

namespace sortwire::server {

using namespace std::chrono_literals;

CallTable::CallTable(const Settings& settings)
    : max_calls_(settings.max_calls),
      // By default the machine has a third as much again as the budget.
      max_in_transit_(std::max<uint64_t>(128, settings.host_memory / 4 / wire::kMaxMessageBytes)),
      timekeeper_([this, tick = std::min(settings.idle_timeout / 8, 1000ms)](const std::stop_token& stop) {
        keep_time(stop, tick);
      }) {}

CallTable::Entry::Entry(CallTable& table, std::weak_ptr<GrpcCall> call) : table_(table) {
  const std::lock_guard lock(table_.mutex_);
  if (table_.is_closed_) throw Unavailable("the server is shutting down");
  const uint64_t in_transit = table_.count_of(State::kInTransit);
  if (in_transit + table_.count_of(State::kServed) >= table_.max_calls_)
    throw Unavailable("the server is busy: its --max-calls is ", table_.max_calls_, "; retry shortly");
  if (in_transit >= table_.max_in_transit_)
    throw Unavailable("the server is busy: ", in_transit,
                      " requests and replies are in transit; retry shortly");
  place_ = table_.calls_.insert(table_.calls_.end(), std::move(call));
  ++table_.count_of(state_);
}

CallTable::Entry::~Entry() {
  const std::lock_guard lock(table_.mutex_);
  table_.calls_.erase(place_);
  --table_.count_of(state_);
}

void CallTable::Entry::set_state(State state) {
  if (state == state_) return;
  const std::lock_guard lock(table_.mutex_);
  --table_.count_of(std::exchange(state_, state));
  ++table_.count_of(state_);
}

std::vector<std::shared_ptr<GrpcCall>> CallTable::calls() {
  std::vector<std::shared_ptr<GrpcCall>> calls;
  const std::lock_guard lock(mutex_);
  // A call has its entry only until its end is handled, which holds a reference.
  std::ranges::transform(calls_, std::back_inserter(calls), &std::weak_ptr<GrpcCall>::lock);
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

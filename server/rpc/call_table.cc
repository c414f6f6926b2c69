#include "server/rpc/call_table.h"

#include <algorithm>

#include "server/rpc/grpc_call.h"

namespace sortwire::server {

CallTable::CallTable(const Settings& settings, WhenFull when_full)
    : when_full_(when_full),
      max_calls_(static_cast<int64_t>(settings.max_calls)),
      max_in_transit_(when_full == WhenFull::kEndTheOldest ? 64
                                                           : static_cast<int64_t>(settings.max_in_transit)) {}

CallTable::Entry::Entry(CallTable& table, std::weak_ptr<GrpcCall> call, Owners owners, bool ends_by_itself)
    : table_(table) {
  const std::lock_guard lock(table_.mutex_);
  if (table_.is_closed_) throw Unavailable("the server is shutting down");
  if (table_.when_full_ == WhenFull::kShareFairly) {
    if (table_.counts_.in_progress() >= table_.max_calls_)
      throw Unavailable("the server is busy: its --max-calls is ", table_.max_calls_, "; retry shortly");
    if (table_.counts_.in_transit() >= table_.max_in_transit_)
      throw Unavailable("the server is busy: its --max-in-transit is ", table_.max_in_transit_,
                        "; retry shortly");
  }
  place_ =
      table_.calls_.insert(table_.calls_.end(), {std::move(call), owners, State::kArriving, ends_by_itself});
  table_.count(*place_, 1);
}

CallTable::Entry::~Entry() {
  const std::lock_guard lock(table_.mutex_);
  table_.count(*place_, -1);
  table_.calls_.erase(place_);
}

void CallTable::Entry::set_state(State state) {
  if (state == place_->state) return;
  const std::lock_guard lock(table_.mutex_);
  const Row before = {{}, place_->owners, std::exchange(place_->state, state)};
  table_.count(*place_, 1);
  table_.count(before, -1);
}

void CallTable::count(const Row& row, int change) {
  if (row.state == State::kOver) return;
  counts_[row.state] += change;
  for (size_t kind = 0; kind < row.owners.size(); ++kind) {
    Counts& own = counts_by_owner_.at(kind)[row.owners.at(kind)];
    own[row.state] += change;
    if (own.in_progress() == 0) counts_by_owner_.at(kind).erase(row.owners.at(kind));
  }
}

const CallTable::Row* CallTable::oldest_in_the_way(bool is_transit_full) {
  const auto oldest =
      std::ranges::find(calls_, is_transit_full ? State::kArriving : State::kServed, &Row::state);
  return oldest == calls_.end() ? nullptr : &*oldest;
}

const CallTable::Row* CallTable::newest_of_the_greediest(bool is_transit_full, Owners arriving) {
  const auto share = [&](auto& entry) {
    return is_transit_full ? entry.second.in_transit() : entry.second.in_progress();
  };
  for (size_t kind = 0; kind < arriving.size(); ++kind) {
    auto& counts = counts_by_owner_.at(kind);
    const auto greediest = std::ranges::max_element(counts, {}, share);
    const auto own = counts.find(arriving.at(kind));
    if (share(*greediest) < 2 * (1 + (own == counts.end() ? 0 : share(*own)))) continue;
    const auto found = std::find_if(calls_.rbegin(), calls_.rend(), [&](const Row& row) {
      // A client's new connection takes only from its own others.
      const bool may_go =
          row.owners.at(kind) == greediest->first && (kind == 0 || row.owners[0] == arriving[0]);
      return may_go && row.state != State::kOver && (!is_transit_full || row.state != State::kServed);
    });
    if (found != calls_.rend()) return &*found;
  }
  return nullptr;
}

void CallTable::make_room(Owners arriving) {
  std::unique_lock lock(mutex_);
  const bool is_transit_full = counts_.in_transit() >= max_in_transit_;
  if (!is_transit_full && counts_.in_progress() < max_calls_) return;
  const Row* const row = when_full_ == WhenFull::kEndTheOldest
                             ? oldest_in_the_way(is_transit_full)
                             : newest_of_the_greediest(is_transit_full, arriving);
  if (row == nullptr) return;
  const std::shared_ptr<GrpcCall> call = row->call.lock();
  lock.unlock();
  call->abort(std::make_exception_ptr(
      Unavailable("the server is busy, and ended this call to make room for another; retry shortly")));
}

bool CallTable::has_calls_to_finish() {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(calls_, &Row::ends_by_itself);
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

}  // namespace sortwire::server

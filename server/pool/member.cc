#include "server/pool/member.h"

#include <algorithm>
#include <cstdlib>

namespace sortwire::server {

Member::Member(std::unique_ptr<Device> device) : device_(std::move(device)) {
  // Three bulk lanes let one slab upload while a second is sorted and a third downloads.
  std::vector<LaneKind> kinds(getenv("TUNE_LANES") ? atoi(getenv("TUNE_LANES")) : 3, LaneKind::kBulk);
  kinds.push_back(LaneKind::kExpress);
  for (const LaneKind kind : kinds) {
    threads_.emplace_back([this, kind, lane = device_->make_lane(kind)](const std::stop_token& stop) {
      serve(stop, *lane, kind);
    });
  }
}

void Member::Queue::push(const void* job, Item item) {
  const auto found = std::ranges::find(jobs_, job, [](const auto& entry) { return entry.first; });
  (found == jobs_.end() ? jobs_.emplace_back(job, std::deque<Item>()) : *found).second.push_back(std::move(item));
}

Member::Item Member::Queue::pop() {
  std::deque<Item>& items = jobs_.front().second;
  Item item = std::move(items.front());
  items.pop_front();
  items.empty() ? jobs_.pop_front() : jobs_.splice(jobs_.end(), jobs_, jobs_.begin());
  return item;
}

void Member::push(LaneKind kind, const void* job, uint64_t bytes, Work work) {
  {
    const std::lock_guard lock(mutex_);
    (kind == LaneKind::kExpress ? express_ : bulk_).push(job, {bytes, std::move(work)});
    load_ += bytes;
    ++waiting_;
  }
  pushed_.notify_all();
}

void Member::serve(const std::stop_token& stop, Lane& lane, LaneKind kind) {
  // A bulk lane prefers bulk work, which no other lane would do.
  const auto queue = [&]() -> auto& { return kind == LaneKind::kBulk && !bulk_.empty() ? bulk_ : express_; };
  static const int spin = getenv("TUNE_SPIN") ? atoi(getenv("TUNE_SPIN")) : 0;
  while (true) {
    for (auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(spin); kind == LaneKind::kBulk && waiting_ == 0 && std::chrono::steady_clock::now() < end;) __builtin_ia32_pause();
    std::unique_lock lock(mutex_);
    if (!pushed_.wait(lock, stop, [&] { return !queue().empty(); })) return;
    const Item item = queue().pop();
    --waiting_;
    lock.unlock();
    item.work(lane);
    load_ -= item.bytes;
  }
}

}  // namespace sortwire::server

#include "server/pool/member.h"

#include <utility>

namespace sortwire::server {

Member::Member(std::unique_ptr<Device> device) : device_(std::move(device)) {
  // Three bulk lanes let one slab upload while a second is sorted and a third downloads.
  for (const LaneKind kind : {LaneKind::kExpress, LaneKind::kBulk, LaneKind::kBulk, LaneKind::kBulk}) {
    threads_.emplace_back([this, kind, lane = device_->make_lane(kind)](const std::stop_token& stop) {
      serve(stop, *lane, kind);
    });
  }
}

void Member::push(LaneKind kind, uint64_t bytes, Work work) {
  {
    const std::lock_guard lock(mutex_);
    (kind == LaneKind::kExpress ? express_ : bulk_).push_back({bytes, std::move(work)});
    load_ += bytes;
  }
  pushed_.notify_all();
}

void Member::serve(const std::stop_token& stop, Lane& lane, LaneKind kind) {
  // A bulk lane prefers bulk work, which no other lane would do.
  const auto queue = [&]() -> auto& { return kind == LaneKind::kBulk && !bulk_.empty() ? bulk_ : express_; };
  while (true) {
    std::unique_lock lock(mutex_);
    if (!pushed_.wait(lock, stop, [&] { return !queue().empty(); })) return;
    const Item item = std::move(queue().front());
    queue().pop_front();
    lock.unlock();
    item.work(lane);
    load_ -= item.bytes;
  }
}

}  // namespace sortwire::server

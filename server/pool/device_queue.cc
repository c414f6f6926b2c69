#include "server/pool/device_queue.h"

#include <algorithm>

#include "wire/busy_poll.h"

namespace sortwire::server {

DeviceQueue::DeviceQueue(std::unique_ptr<Device> device, std::chrono::microseconds busy_time)
    : device_(std::move(device)), busy_time_(busy_time) {
  for (size_t i = 0; i < kWorkers.size(); ++i) {
    threads_.emplace_back([this, i, worker = device_->make_worker(kWorkers.at(i))](
                              const std::stop_token& stop) { serve(stop, *worker, i); });
  }
}

std::optional<uint64_t> DeviceQueue::slab_on(size_t worker) const {
  const uint64_t step = steps_.at(worker);
  return step % 2 == 1 ? std::optional(step) : std::nullopt;
}

void DeviceQueue::Queue::push(const void* job, Item item) {
  const auto found = std::ranges::find(jobs_, job, [](const auto& entry) { return entry.first; });
  (found == jobs_.end() ? jobs_.emplace_back(job, std::deque<Item>()) : *found)
      .second.push_back(std::move(item));
}

DeviceQueue::Item DeviceQueue::Queue::pop() {
  std::deque<Item>& items = jobs_.front().second;
  Item item = std::move(items.front());
  items.pop_front();
  items.empty() ? jobs_.pop_front() : jobs_.splice(jobs_.end(), jobs_, jobs_.begin());
  return item;
}

void DeviceQueue::Queue::move_out(const void* job, std::vector<Item>& items) {
  const auto found = std::ranges::find(jobs_, job, [](const auto& entry) { return entry.first; });
  if (found == jobs_.end()) return;
  std::ranges::move(found->second, std::back_inserter(items));
  jobs_.erase(found);
}

void DeviceQueue::drop(const void* job) {
  // It is declared before the lock, since work may report its job's outcome as it is destroyed.
  std::vector<Item> items;
  const std::lock_guard lock(mutex_);
  for (Queue* queue : {&express_, &bulk_}) queue->move_out(job, items);
  for (const Item& item : items) load_ -= item.bytes;
  waiting_count_ -= items.size();
}

void DeviceQueue::push(WorkerKind kind, const void* job, uint64_t bytes, Work work) {
  {
    const std::lock_guard lock(mutex_);
    (kind == WorkerKind::kExpress ? express_ : bulk_).push(job, {bytes, std::move(work)});
    load_ += bytes;
    ++waiting_count_;
  }
  pushed_.notify_all();
}

void DeviceQueue::serve(const std::stop_token& stop, Worker& worker, size_t number) {
  const WorkerKind kind = kWorkers.at(number);
  // A bulk worker prefers bulk work, which no other worker would do.
  const auto queue = [&]() -> auto& {
    return kind == WorkerKind::kBulk && !bulk_.empty() ? bulk_ : express_;
  };
  while (true) {
    std::unique_lock lock(mutex_);
    if (!pushed_.wait(lock, stop, [&] { return !queue().empty(); })) return;
    Item item = queue().pop();
    --waiting_count_;
    lock.unlock();
    ++steps_.at(number);
    // The work reports its job's outcome as it is destroyed.
    std::exchange(item.work, nullptr)(worker);
    ++steps_.at(number);
    load_ -= item.bytes;
    busy_poll(busy_time_, [&] { return waiting_count_ > 0; });
  }
}

}  // namespace sortwire::server

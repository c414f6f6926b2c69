// A device with its workers, their threads, and the slabs that wait for them.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "server/pool/device.h"

namespace sortwire::server {

class DeviceQueue {
 public:
  // Three bulk workers let one slab upload while a second is sorted and a third downloads.
  static constexpr std::array kWorkers = {WorkerKind::kExpress, WorkerKind::kBulk, WorkerKind::kBulk,
                                          WorkerKind::kBulk};

  // It must not throw.
  using Work = std::function<void(Worker&)>;

  // After each slab, a worker polls for another for `busy_time` before it sleeps.
  DeviceQueue(std::unique_ptr<Device> device, std::chrono::microseconds busy_time);

  Device& device() const { return *device_; }

  uint64_t load() const { return load_; }
  uint64_t waiting_count() const { return waiting_count_; }
  // A number for the slab that a worker is running, if any.
  std::optional<uint64_t> slab_on(size_t worker) const;

  // Any worker may take express work; only bulk workers take the rest. `job` tells one job's slabs from
  // another's.
  void push(WorkerKind kind, const void* job, uint64_t bytes, Work work);
  void drop(const void* job);

 private:
  struct Item {
    uint64_t bytes;
    Work work;
  };

  // Jobs take turns, a slab each, so that none waits for the whole of a huge batch.
  class Queue {
   public:
    bool empty() const { return jobs_.empty(); }
    void push(const void* job, Item item);
    Item pop();
    void move_out(const void* job, std::vector<Item>& items);

   private:
    std::list<std::pair<const void*, std::deque<Item>>> jobs_;
  };

  void serve(const std::stop_token& stop, Worker& worker, size_t number);

  std::unique_ptr<Device> device_;
  const std::chrono::microseconds busy_time_;
  std::atomic<uint64_t> load_ = 0;
  std::atomic<uint64_t> waiting_count_ = 0;
  // Each counts its worker's beginnings and ends.
  std::array<std::atomic<uint64_t>, kWorkers.size()> steps_{};
  std::mutex mutex_;
  std::condition_variable_any pushed_;
  Queue express_;
  Queue bulk_;
  // They come last, so that the threads finish the queues and end before anything that they use does.
  std::vector<std::jthread> threads_;
};

}  // namespace sortwire::server

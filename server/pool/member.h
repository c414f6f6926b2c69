// A device with its lanes, their threads, and the slabs that wait for them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "server/pool/device.h"

namespace sortwire::server {

class Member {
 public:
  // Must not throw.
  using Work = std::function<void(Lane&)>;

  // After each slab, a lane polls for another for `busy_time` before it sleeps.
  Member(std::unique_ptr<Device> device, std::chrono::microseconds busy_time);

  Device& device() const { return *device_; }

  // Bytes of the slabs that are waiting or running.
  uint64_t load() const { return load_; }
  uint64_t waiting_count() const { return waiting_count_; }

  // Any lane may take express work; only bulk lanes take the rest. `job` tells one job's slabs from
  // another's.
  void push(LaneKind kind, const void* job, uint64_t bytes, Work work);
  // Forgets the job's slabs that have not begun.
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

  void serve(const std::stop_token& stop, Lane& lane, LaneKind kind);

  std::unique_ptr<Device> device_;
  const std::chrono::microseconds busy_time_;
  std::atomic<uint64_t> load_ = 0;
  std::atomic<uint64_t> waiting_count_ = 0;
  std::mutex mutex_;
  std::condition_variable_any pushed_;
  Queue express_;
  Queue bulk_;
  // Last, so that the threads finish the queues and end before anything that they use does.
  std::vector<std::jthread> threads_;
};

}  // namespace sortwire::server

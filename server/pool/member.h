// A device with its lanes, their threads, and the slabs that wait for them.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "server/pool/device.h"

namespace sortwire::server {

class Member {
 public:
  // Must not throw.
  using Work = std::function<void(Lane&)>;

  explicit Member(std::unique_ptr<Device> device);

  const Device& device() const { return *device_; }

  // Bytes of the slabs that are waiting or running.
  uint64_t load() const { return load_; }

  // Any lane may take express work; only bulk lanes take the rest.
  void push(LaneKind kind, uint64_t bytes, Work work);

 private:
  struct Item {
    uint64_t bytes;
    Work work;
  };

  void serve(const std::stop_token& stop, Lane& lane, LaneKind kind);

  std::unique_ptr<Device> device_;
  std::atomic<uint64_t> load_ = 0;
  std::mutex mutex_;
  std::condition_variable_any pushed_;
  std::deque<Item> express_;
  std::deque<Item> bulk_;
  // Last, so that the threads finish the queues and end before anything that they use does.
  std::vector<std::jthread> threads_;
};

}  // namespace sortwire::server

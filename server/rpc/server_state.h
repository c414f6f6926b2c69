// What health calls report on, and how they hear that it has changed.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace sortwire::server {

class ServerState {
 public:
  enum class Flag : uint8_t {
    // Shutdown has begun.
    kDraining,
    // The drain delay is over, so a client could not come back for what it left in a buffer.
    kLeaving,
    // The jobs have ended.
    kExiting,
    // The watchdog sees work that stands still.
    kStalled,
  };
  using Watcher = std::function<void()>;

  bool is(Flag flag) const { return flags_.at(static_cast<size_t>(flag)); }

  void set(Flag flag, bool value = true) {
    flags_.at(static_cast<size_t>(flag)) = value;
    std::unique_lock lock(mutex_);
    const std::vector watchers = watchers_;
    lock.unlock();
    for (const std::weak_ptr<Watcher>& watcher : watchers) {
      if (const auto living = watcher.lock()) (*living)();
    }
  }

  // It is called after each change, for as long as it lives.
  void watch(const std::shared_ptr<Watcher>& watcher) {
    const std::lock_guard lock(mutex_);
    std::erase_if(watchers_, [](const std::weak_ptr<Watcher>& other) { return other.expired(); });
    watchers_.push_back(watcher);
  }

 private:
  std::array<std::atomic<bool>, 4> flags_{};
  std::mutex mutex_;
  std::vector<std::weak_ptr<Watcher>> watchers_;
};

}  // namespace sortwire::server

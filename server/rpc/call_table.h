// The calls in progress: limits how many there are, and keeps time for each.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "server/settings.h"

namespace sortwire::server {

class GrpcCall;

class CallTable {
  using List = std::list<std::weak_ptr<GrpcCall>>;

 public:
  // A call is in transit while gRPC holds a message of its that the memory budget does not cover.
  enum class State : uint8_t { kInTransit, kServed, kOver };

  class Entry {
   public:
    // Starts in transit. Throws Unavailable if there is no room.
    Entry(CallTable& table, std::weak_ptr<GrpcCall> call);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    void set_state(State state);

   private:
    CallTable& table_;
    List::iterator place_;
    State state_ = State::kInTransit;
  };

  explicit CallTable(const Settings& settings);

  // Ends every call, and refuses new ones from now on.
  void close(const std::exception_ptr& error);

 private:
  uint64_t& count_of(State state) { return counts_.at(static_cast<size_t>(state)); }
  std::vector<std::shared_ptr<GrpcCall>> calls();
  void keep_time(const std::stop_token& stop, std::chrono::milliseconds tick);

  const uint64_t max_calls_;
  const uint64_t max_in_transit_;
  std::mutex mutex_;
  List calls_;
  std::array<uint64_t, 3> counts_{};
  bool is_closed_ = false;
  std::jthread timekeeper_;
};

}  // namespace sortwire::server

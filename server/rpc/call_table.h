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
  struct Row;
  using List = std::list<Row>;

 public:
  // While a call is arriving or replying, gRPC holds a message of its that the memory budget does not cover.
  enum class State : uint8_t { kArriving, kServed, kReplying, kOver };
  enum class WhenFull : uint8_t { kRefuse, kEndTheOldest };

  class Entry {
   public:
    // Starts as arriving. Throws Unavailable if there is no room.
    Entry(CallTable& table, std::weak_ptr<GrpcCall> call);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    void set_state(State state);

   private:
    CallTable& table_;
    List::iterator place_;
  };

  CallTable(const Settings& settings, WhenFull when_full);

  // Before each new entry, with no call's lock held.
  void make_room();
  bool has_replies_to_send();

  // Ends every call, and refuses new ones from now on.
  void close(const std::exception_ptr& error);

 private:
  struct Row {
    std::weak_ptr<GrpcCall> call;
    State state;
  };

  // These need the lock.
  uint64_t& count_of(State state) { return counts_.at(static_cast<size_t>(state)); }
  uint64_t in_transit() { return count_of(State::kArriving) + count_of(State::kReplying); }
  uint64_t in_progress() { return in_transit() + count_of(State::kServed); }

  std::vector<std::shared_ptr<GrpcCall>> calls();
  void keep_time(const std::stop_token& stop, std::chrono::milliseconds tick);

  const WhenFull when_full_;
  const uint64_t max_calls_;
  const uint64_t max_in_transit_;
  std::mutex mutex_;
  List calls_;
  std::array<uint64_t, 4> counts_{};
  bool is_closed_ = false;
  std::jthread timekeeper_;
};

}  // namespace sortwire::server

// The calls in progress: limits how many there are, shares that among connections, and keeps time for each.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "server/settings.h"

namespace sortwire::server {

class GrpcCall;

class CallTable {
  struct Row;
  using List = std::list<Row>;

 public:
  using ConnectionId = uintptr_t;
  // While a call is arriving or replying, gRPC holds a message of its that the memory budget does not cover.
  enum class State : uint8_t { kArriving, kServed, kReplying, kOver };
  // kShareFairly refuses a new call, unless another connection has at least twice what the new call's would.
  // That one then loses its newest.
  enum class WhenFull : uint8_t { kShareFairly, kEndTheOldest };

  class Entry {
   public:
    // Starts as arriving. Throws Unavailable if there is no room.
    Entry(CallTable& table, std::weak_ptr<GrpcCall> call, ConnectionId connection);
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
  void make_room(ConnectionId newcomer);
  bool has_replies_to_send();

  // Ends every call, and refuses new ones from now on.
  void close(const std::exception_ptr& error);

 private:
  struct Row {
    std::weak_ptr<GrpcCall> call;
    ConnectionId connection;
    State state;
  };

  struct Counts {
    std::array<int64_t, 4> by_state{};

    int64_t& operator[](State state) { return by_state.at(static_cast<size_t>(state)); }
    int64_t in_transit() { return (*this)[State::kArriving] + (*this)[State::kReplying]; }
    int64_t in_progress() { return in_transit() + (*this)[State::kServed]; }
  };

  // These need the lock.
  void count(const Row& row, int change);
  const Row* oldest_in_the_way(bool is_transit_full);
  const Row* newest_of_the_greediest(bool is_transit_full, ConnectionId newcomer);

  std::vector<std::shared_ptr<GrpcCall>> calls();

  const WhenFull when_full_;
  const int64_t max_calls_;
  const int64_t max_in_transit_;
  std::mutex mutex_;
  List calls_;
  Counts counts_;
  // Of the connections that have calls in progress.
  std::unordered_map<ConnectionId, Counts> counts_by_connection_;
  bool is_closed_ = false;
  std::jthread timekeeper_;
};

}  // namespace sortwire::server

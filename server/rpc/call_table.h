// The calls in progress: limits how many there are, and shares that among clients and their connections.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "server/settings/settings.h"

namespace sortwire::server {

class GrpcCall;

class CallTable {
  struct Row;
  using List = std::list<Row>;

 public:
  // A call is of one client, and of one connection. Each has a number.
  using Owners = std::array<uintptr_t, 2>;
  // While a call is arriving, waiting for memory (which counts as arriving) or replying, gRPC holds a message
  // of its that the memory budget does not cover.
  enum class State : uint8_t { kArriving, kServed, kReplying, kOver };
  // kShareFairly refuses a new call, unless another client or connection has at least twice what the new
  // call's would. That one then loses its newest.
  enum class WhenFull : uint8_t { kShareFairly, kEndTheOldest };

  class Entry {
   public:
    // It starts as arriving. Throws Unavailable if there is no room. A call that does not end by itself, such
    // as a lease, never holds up the server's exit.
    Entry(CallTable& table, std::weak_ptr<GrpcCall> call, Owners owners, bool ends_by_itself);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    void set_state(State state);

   private:
    CallTable& table_;
    List::iterator place_;
  };

  CallTable(const Settings& settings, WhenFull when_full);

  // Call it before each new entry, with no call's lock held.
  void make_room(Owners arriving);
  bool has_calls_to_finish();
  std::vector<std::shared_ptr<GrpcCall>> calls();

  // Ends every call, and refuses new ones from now on.
  void close(const std::exception_ptr& error);

 private:
  struct Row {
    std::weak_ptr<GrpcCall> call;
    Owners owners;
    State state;
    bool ends_by_itself = false;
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
  const Row* newest_of_the_greediest(bool is_transit_full, Owners arriving);

  const WhenFull when_full_;
  const int64_t max_calls_;
  const int64_t max_in_transit_;
  std::mutex mutex_;
  List calls_;
  Counts counts_;
  // One map is for the clients that have calls in progress, and one for the connections.
  std::array<std::unordered_map<uintptr_t, Counts>, 2> counts_by_owner_;
  bool is_closed_ = false;
};

}  // namespace sortwire::server

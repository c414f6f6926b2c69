#pragma once

#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <optional>

#include "client/cpp/connection.h"

namespace sortwire::client {

// An OpenBuffer call, with a thread for its heartbeats. Between them the thread sleeps: one that waited
// inside gRPC would be the one to receive every other call's replies, and each would cost a further wake-up.
class Lease {
 public:
  // Returns when the buffer is open.
  Lease(const Connection& connection, const v1::BufferSpec& spec, const Scope& scope);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  // Waits a while for the server to have released the buffer.
  ~Lease();

  const v1::BufferLease& terms() const { return terms_; }
  // As of the last heartbeat.
  bool is_open() const;

  // A lease that stays idle for some seconds closes itself.
  void begin_idling();
  // Returns is_open().
  bool end_idling();

 private:
  using Clock = std::chrono::steady_clock;

  void hold(const v1::BufferSpec& spec);
  bool await_next_heartbeat(std::chrono::milliseconds interval);

  const Connection connection_;
  grpc::ClientContext context_;
  std::promise<v1::BufferLease> opened_;
  v1::BufferLease terms_;
  mutable std::mutex mutex_;
  std::condition_variable closing_;
  bool is_open_ = true;
  std::optional<Clock::time_point> idle_since_;
  // Last, so that the thread has ended before the rest goes.
  std::future<void> holder_;
};

}  // namespace sortwire::client

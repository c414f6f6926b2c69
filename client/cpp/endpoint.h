// One server as a client knows it: the connections and idle buffers that are kept between calls, and what it
// offers.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/cpp/buffer.h"
#include "client/cpp/connection.h"

namespace sortwire::client {

class Endpoint {
 public:
  using Clock = std::chrono::steady_clock;

  Endpoint(const std::string& address, const Access& access, size_t connection_count);

  const std::string& address() const { return address_; }
  // For small calls and heartbeats, which so never queue behind bulk.
  ConnectionPool& express() { return express_; }
  ConnectionPool& bulk() { return bulk_; }

  v1::GetServerInfoResponse info(const Scope& scope);

  // Empty unless the server offers shared memory and is on this machine.
  std::string shared_socket(const Scope& scope);

  // False for a while after calls that named a new buffer have reached a server without it.
  bool finds_buffers() const { return Clock::now() >= no_buffers_until_.load(); }
  void note_buffer_missed();

  // With an empty `shared_socket` these give a remote buffer.
  std::unique_ptr<Buffer> open_buffer(uint64_t size, const std::string& shared_socket, const Route& route);
  // Reuses an idle one if it can, so it may be larger and is not zeroed.
  std::unique_ptr<Buffer> borrow_buffer(uint64_t size, const std::string& shared_socket, const Route& route);
  void give_back(std::unique_ptr<Buffer> buffer);
  // Returns whether there were any.
  bool close_idle_buffers();

  Clock::time_point last_failure() const { return last_failure_; }
  void note_failure() { last_failure_ = Clock::now(); }

 private:
  const std::string address_;
  ConnectionPool express_;
  ConnectionPool bulk_;
  std::atomic<Clock::time_point> no_buffers_until_ = Clock::time_point::min();
  std::atomic<Clock::time_point> last_failure_ = Clock::time_point::min();

  std::mutex mutex_;
  std::string shared_socket_;
  Clock::time_point shared_socket_known_until_ = Clock::time_point::min();
  std::vector<std::unique_ptr<Buffer>> idle_;
};

}  // namespace sortwire::client

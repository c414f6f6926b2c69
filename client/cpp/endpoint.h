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
#include "client/cpp/idle_buffers.h"

namespace sortwire::client {

class Endpoint {
 public:
  using Clock = std::chrono::steady_clock;

  Endpoint(const std::string& address, const std::shared_ptr<const ChannelFactory>& channels,
           size_t connection_count);

  const std::string& address() const { return address_; }
  // Small calls use these, and so never queue behind bulk.
  ConnectionPool& express() { return express_; }
  ConnectionPool& bulk() { return bulk_; }

  v1::GetServerInfoResponse info(const CallContext& context);

  // Whether the server offers shared memory, and is on this machine.
  bool shares_memory(const CallContext& context) { return !offer(context).shared_socket.empty(); }
  // Throws TooLarge, which saves filling a buffer for a job that would be refused.
  void check_column_count(uint64_t count, const CallContext& context);

  // It is false for a while after calls that named a new buffer have reached a server without it.
  bool finds_buffers() const { return Clock::now() >= no_buffers_until_.load(); }
  void note_buffer_missed();
  // The next buffer starts a new lease, on whichever replica calls now reach.
  void start_afresh();

  // Behind a proxy, each may be with another replica.
  std::vector<std::shared_ptr<Lease>> open_leases();
  std::shared_ptr<const Connection> connect_for_lease() const;
  std::shared_ptr<Lease> new_lease(std::shared_ptr<const Connection> connection);
  // Returns null if the lease has ended.
  std::unique_ptr<Buffer> try_to_add(const std::shared_ptr<Lease>& lease, const v1::BufferSpec& spec,
                                     const CallContext& context);

  std::unique_ptr<Buffer> open_buffer(uint64_t size, v1::BufferKind kind, const Route& route);
  // Reuses an idle one if it can, so it may be larger and is not zeroed.
  std::unique_ptr<Buffer> borrow_buffer(uint64_t size, v1::BufferKind kind, const Route& route);
  IdleBuffers& idle_buffers() { return idle_; }

  Clock::time_point last_failure() const { return last_failure_; }
  void note_failure() { last_failure_ = Clock::now(); }

 private:
  struct Offer {
    std::string shared_socket;
    uint64_t max_columns = 0;
    Clock::time_point known_until = Clock::time_point::min();
  };

  Offer offer(const CallContext& context);
  std::shared_ptr<Lease> current_lease();
  std::unique_ptr<Buffer> add_buffer(uint64_t size, v1::BufferKind kind, const CallContext& context);

  const std::string address_;
  const std::shared_ptr<const ChannelFactory> channels_;
  ConnectionPool express_;
  ConnectionPool bulk_;
  std::atomic<Clock::time_point> no_buffers_until_ = Clock::time_point::min();
  std::atomic<Clock::time_point> last_failure_ = Clock::time_point::min();

  std::mutex mutex_;
  Offer offer_;
  // Their buffers keep them. The first is the one that takes buffers for single calls.
  std::weak_ptr<Lease> lease_;
  std::vector<std::weak_ptr<Lease>> all_leases_;
  IdleBuffers idle_;
};

}  // namespace sortwire::client

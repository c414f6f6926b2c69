#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <optional>

#include "client/cpp/connection.h"

namespace sortwire::client {

// One OpenBuffer call, which holds any number of buffers, and a thread for its requests and heartbeats.
// Between them the thread sleeps: one that waited inside gRPC would be the one to receive every other call's
// replies, and each would cost a further wake-up. It has a connection of its own, which outlasts any pause of
// the server's.
class Lease {
 public:
  explicit Lease(std::shared_ptr<const Connection> connection);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Sends an add, a write or a seal, and throws if it is refused. Returns nothing if the lease, having served
  // before, turns out to have ended or stalled. A new one may work.
  std::optional<v1::OpenBufferResponse> ask(v1::OpenBufferRequest request, const CallContext& context);
  // Waits a while for the server to have the memory back.
  void remove(const std::string& id);
  // It is true as of the last heartbeat.
  bool is_open() const;
  bool takes_buffers() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Task {
    v1::OpenBufferRequest request;
    Clock::time_point since = Clock::now();
    std::optional<v1::OpenBufferResponse> answer = {};
    bool is_abandoned = false;
  };

  // These need the lock.
  std::shared_ptr<Task> enqueue(v1::OpenBufferRequest request);
  std::shared_ptr<Task> enqueue_removal(const std::string& id);

  void hold();
  // Returns null once the lease is no longer wanted.
  std::shared_ptr<Task> await_task();
  void note_answer(const v1::OpenBufferResponse& answer);

  const std::shared_ptr<const Connection> connection_;
  grpc::ClientContext grpc_context_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  // The first is under way.
  std::deque<std::shared_ptr<Task>> tasks_;
  std::chrono::milliseconds heartbeat_interval_ = std::chrono::seconds(1);
  bool has_served_ = false;
  bool has_stalled_ = false;
  bool is_wanted_ = true;
  std::optional<wire::Ending> end_;
  // It comes last, so that the thread has ended before the rest goes.
  std::future<void> holder_;
};

}  // namespace sortwire::client

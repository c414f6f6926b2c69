#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>

#include "client/cpp/call_context.h"

namespace sortwire::client {

// Tracks the operations of one call that are under way.
//
// gRPC does not end a write to a full socket, even past the deadline or when cancelled. So that a frozen
// server cannot hold up the caller, operations that will not end are left to a thread of their own.
class PendingOperations {
 public:
  // The context must outlive this.
  explicit PendingOperations(const CallContext& context);
  PendingOperations(const PendingOperations&) = delete;
  PendingOperations& operator=(const PendingOperations&) = delete;
  ~PendingOperations();

  grpc::ClientContext* grpc_context() { return &state_->grpc_context; }
  grpc::CompletionQueue* queue() { return &state_->queue; }

  // Makes the one object that the operations may write to, which lasts as long as they do.
  template <typename T>
  T& keep() {
    state_->kept = std::make_shared<T>();
    return *static_cast<T*>(state_->kept.get());
  }

  void* begin(void* tag = nullptr) {
    ++state_->under_way;
    return tag;
  }
  bool any_under_way() const { return state_->under_way > 0; }

  // Waits for one to end, busily at first. Returns its tag, or null if it failed.
  void* await(std::chrono::microseconds busy_time = {});

 private:
  struct State {
    grpc::CompletionQueue queue;
    grpc::ClientContext grpc_context;
    std::shared_ptr<void> kept;
    int under_way = 0;

    // Returns whether all have ended by then.
    bool drain(std::chrono::system_clock::time_point limit);
  };

  std::chrono::system_clock::time_point limit();

  const CallContext& context_;
  std::chrono::system_clock::time_point limit_;
  const std::shared_ptr<State> state_ = std::make_shared<State>();
  const std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace sortwire::client

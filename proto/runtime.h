// How both ends set up and drive gRPC.
#pragma once

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>
#include <grpcpp/completion_queue.h>

#include <array>
#include <chrono>
#include <mutex>
#include <utility>

#include "kernels/core/busy_poll.h"

namespace sortwire::wire {

// gRPC shuts itself down with its last channel or server, and after a large write that can block for 10 s. A
// reference that is never given back prevents it.
inline void keep_grpc_running() {
  static std::once_flag once;
  std::call_once(once, grpc_init);
}

// Debian builds Abseil with its deadlock detector on, which takes one global lock inside each of gRPC's. This is
// for programs to call: a library must not decide it for them.
inline void turn_off_lock_checks() { absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore); }

// Channel arguments for both ends. gRPC starts with small windows and frames, and widens them slowly but without
// bound. Fixed ones are faster, and limit what a stream that nobody reads can hold.
inline constexpr std::array kFlowControl = {
    std::pair(GRPC_ARG_HTTP2_BDP_PROBE, 0),
    std::pair(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20),
    std::pair(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20),
};

// Waits for the queue's next event, busily at first. Returns false if the queue has shut down.
inline bool next_event(grpc::CompletionQueue& queue, std::chrono::microseconds busy_time, void** tag, bool* is_ok) {
  const auto has_event = [&] {
    return queue.AsyncNext(tag, is_ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) == grpc::CompletionQueue::GOT_EVENT;
  };
  return busy_poll(busy_time, has_event) || queue.Next(tag, is_ok);
}

}  // namespace sortwire::wire

// How both ends set up and drive gRPC.
#pragma once

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/grpcpp.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace sortwire::wire {

// gRPC shuts itself down with its last channel or server, and after a large write that can block for 10 s. A
// reference that is never given back prevents it.
inline void keep_grpc_running() {
  static std::once_flag once;
  std::call_once(once, grpc_init);
}

// Debian builds Abseil with its deadlock detector on, which takes one global lock inside each of gRPC's. This
// is for programs to call: a library must not decide it for them.
inline void turn_off_lock_checks() { absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore); }

// gRPC's event engine takes four times as long over a lone small call. This too is only for programs to call,
// and before anything else of gRPC's.
inline void turn_off_event_engine() {
#if GRPC_CPP_VERSION_MAJOR > 1 || GRPC_CPP_VERSION_MINOR >= 83
  setenv("GRPC_EXPERIMENTS", "-event_engine_client,-event_engine_listener", 0);
#endif
}

// Older releases of gRPC go by the first of these, and newer ones by the second.
inline constexpr std::array kPingTimeoutArguments = {GRPC_ARG_KEEPALIVE_TIMEOUT_MS,
                                                     "grpc.http2.ping_timeout_ms"};
// Without pings, a peer that vanished would hold its calls for two hours.
inline constexpr int kPingIntervalMs = 30'000;

// Both ends use these.
inline constexpr std::array kChannelArguments = {
    // gRPC starts with small windows and frames, and widens them slowly but without bound. Fixed ones are
    // faster, and limit what a stream that nobody reads can hold.
    std::pair(GRPC_ARG_HTTP2_BDP_PROBE, 0),
    std::pair(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20),
    std::pair(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20),
    std::pair(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0),
};

inline bool poll(grpc::CompletionQueue& queue, void** tag, bool* is_ok) {
  return queue.AsyncNext(tag, is_ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) == grpc::CompletionQueue::GOT_EVENT;
}

}  // namespace sortwire::wire

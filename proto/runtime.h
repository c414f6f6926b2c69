#pragma once

#include <grpc/grpc.h>

#include <mutex>

namespace sortwire::wire {

// gRPC shuts itself down with its last channel or server, and after a large write that can block for 10 s. A
// reference that is never given back prevents it.
inline void keep_grpc_running() {
  static std::once_flag once;
  std::call_once(once, grpc_init);
}

}  // namespace sortwire::wire

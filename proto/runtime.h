#pragma once

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>

#include <mutex>
#include <sstream>
#include <vector>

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

inline std::vector<std::pair<std::string, int>> tuning() {
  std::vector<std::pair<std::string, int>> result;
  std::istringstream words(getenv("TUNE_GRPC") ? getenv("TUNE_GRPC") : "");
  std::string name;
  for (int value = 0; words >> name >> value;) result.emplace_back(name, value);
  return result;
}

}  // namespace sortwire::wire

#pragma once

#include <algorithm>
#include <cstdint>

namespace sortwire::server {

// The server's default budgets, given the memory_limit(). A GPU that shares the host's memory, as a Jetson's
// does, gets half of what the host's budget leaves.
inline uint64_t default_host_memory(uint64_t limit) { return limit / 4 * 3; }
inline uint64_t default_device_memory(uint64_t free_bytes, bool shares_host_memory, uint64_t limit) {
  return (shares_host_memory ? std::min(free_bytes, limit - default_host_memory(limit)) : free_bytes) / 2;
}

}  // namespace sortwire::server

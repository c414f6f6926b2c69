// What this process may use: the machine's own resources, or the tightest limit on its control groups if that
// is less. `root` is where to find proc/ and sys/.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>

namespace sortwire::server {

uint64_t memory_limit(const std::filesystem::path& root = "/");

// The server's default budgets, given the memory_limit(). A GPU that shares the host's memory, as a Jetson's
// does, gets half of what the host's budget leaves.
inline uint64_t default_host_memory(uint64_t limit) { return limit / 4 * 3; }
inline uint64_t default_device_memory(uint64_t free_bytes, bool shares_host_memory, uint64_t limit) {
  return (shares_host_memory ? std::min(free_bytes, limit - default_host_memory(limit)) : free_bytes) / 2;
}

// A quota of CPU time counts as the cores that it could keep busy, rounded up.
uint64_t core_limit(const std::filesystem::path& root = "/");

}  // namespace sortwire::server

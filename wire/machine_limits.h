// What this process may use: the machine's own resources, or the tightest limit on its control groups if that
// is less. `root` is where to find proc/ and sys/.
#pragma once

#include <cstdint>
#include <filesystem>

namespace sortwire {

uint64_t memory_limit(const std::filesystem::path& root = "/");

// The part of that which the machine has to spare now, and which fits in the process's address space.
uint64_t available_memory(const std::filesystem::path& root = "/");

// A quota of CPU time counts as the cores that it could keep busy, rounded up.
uint64_t core_limit(const std::filesystem::path& root = "/");

}  // namespace sortwire

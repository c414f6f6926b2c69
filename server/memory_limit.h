#pragma once

#include <cstdint>
#include <filesystem>

namespace sortwire::server {

// The machine's RAM, or the tightest limit on this process's control groups if that is less. `root` is where
// to find proc/ and sys/.
uint64_t memory_limit(const std::filesystem::path& root = "/");

}  // namespace sortwire::server

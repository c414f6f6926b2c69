#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/core/key_type.h"

namespace sortwire::cli {

enum class Wanted : uint8_t { kKeys, kIndices };

// sort, argsort or topk.
struct SortCommand {
  std::string input = "-";
  std::string output = "-";
  // Empty for a private server.
  std::string server;
  Direction direction = Direction::kAscending;
  std::optional<uint64_t> k;
  Wanted wanted = Wanted::kKeys;
  bool is_verbose = false;
};

void run_sort(const SortCommand& command);

void run_status(const std::string& servers);

}  // namespace sortwire::cli

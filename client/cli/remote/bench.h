// sortwire bench: callers that each send one job after another, for a while.
#pragma once

#include "client/cli/remote/load_generator.h"
#include "client/cli/remote/with_client.h"

namespace sortwire::cli {

struct BenchCommand {
  LoadShape shape;
  size_t concurrency = 1;
  // Calls that a caller makes back to back, before it checks their results.
  size_t burst = 1;
  ClientOptions options;
  Memory memory = Memory::kOrdinary;
  double seconds = 5;
  bool writes_json = false;
};

void run_bench(const BenchCommand& command, const ServerChoice& server);

}  // namespace sortwire::cli

// Whatever needs a server. It is a module that is loaded on first use, because loading gRPC takes longer than
// sorting a small file does.
#pragma once

#include <functional>

#include "client/cli/remote/bench.h"
#include "client/cli/remote/with_client.h"

namespace sortwire::cli {

struct Remote {
  using Runner = std::function<Result(const Request&)>;

  // It starts a private server if none is named.
  Runner (*connect)(const ServerChoice&);
  void (*run_status)(const ServerChoice&);
  void (*run_bench)(const BenchCommand&, const ServerChoice&);
};

const Remote& remote();

}  // namespace sortwire::cli

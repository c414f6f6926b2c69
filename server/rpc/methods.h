// Ties each method to its handler.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "server/rpc/call.h"

namespace sortwire::server {

struct Method {
  std::string_view path;
  // It is spelled as in the log and the metrics.
  const char* name;
  Load load;
  void (*start)(std::shared_ptr<Call>, Resources&);

  bool is_health() const { return path.starts_with("/grpc.health."); }
};

std::span<const Method> all_methods();

// Returns null if there is none.
const Method* find_method(std::string_view path);

}  // namespace sortwire::server

// What the gRPC calls that make up one of the user's have in common.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "client/cpp/client.h"

namespace sortwire::client {

// Throws InvalidArgument for a header that gRPC or the server would not take.
void check_metadata(const Metadata& metadata, const Credentials& credentials);
// The later headers replace the earlier ones of their names.
Metadata merge(Metadata earlier, const Metadata& later);

struct CallContext {
  using Clock = std::chrono::system_clock;

  Clock::time_point deadline = Clock::time_point::max();
  std::stop_token stop = {};
  // Whether the user can ask for that stop. Otherwise only another part's failure does.
  bool can_be_cancelled = false;
  // It has a request id.
  std::shared_ptr<const Metadata> metadata;
  // How long a job may wait for a server's memory.
  std::optional<std::chrono::milliseconds> longest_wait = {};

  static CallContext of(const ClientOptions& client, const CallOptions& call);

  const std::string& request_id() const;
  bool has_deadline() const { return deadline != Clock::time_point::max(); }
  bool may_be_abandoned() const { return has_deadline() || can_be_cancelled; }
};

}  // namespace sortwire::client

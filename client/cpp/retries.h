// How long a call goes on trying. An attempt tries each server once.
#pragma once

#include <chrono>
#include <optional>

#include "client/cpp/call_context.h"

namespace sortwire::client {

class Retries {
 public:
  // The context must outlive this.
  Retries(const CallContext& context, int max_attempts, bool has_replicas)
      : context_(context), max_attempts_(max_attempts), has_replicas_(has_replicas) {}

  std::optional<std::chrono::milliseconds> longest_wait() const;
  // Call it after a part has succeeded.
  void start_again();
  // Call it after an attempt has failed. Returns false if another is not worth making.
  bool pause(bool was_busy);

 private:
  using Clock = CallContext::Clock;

  // It limits the wait for busy servers.
  std::chrono::milliseconds time_left() const;

  const CallContext& context_;
  const int max_attempts_;
  const bool has_replicas_;
  Clock::time_point start_ = Clock::now();
  int busy_attempts_ = 0;
  // It counts from when a server last answered.
  int unanswered_attempts_ = 0;
};

}  // namespace sortwire::client

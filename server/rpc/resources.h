#pragma once

#include <atomic>
#include <chrono>
#include <stop_token>

#include "server/admission.h"
#include "server/buffers/buffer_table.h"
#include "server/metrics.h"
#include "server/pool/pool.h"
#include "server/settings.h"

namespace sortwire::server {

// What all calls share.
struct Resources {
  const Settings& settings;
  Admission& admission;
  Pool& pool;
  Metrics& metrics;
  BufferTable buffers = {};
  // When part of a buffer was last sent to a client.
  std::atomic<std::chrono::steady_clock::time_point> last_read = {};
  // Asked to stop when shutdown begins, and once the jobs have drained.
  std::stop_source draining = {};
  std::stop_source exiting = {};
};

}  // namespace sortwire::server

#pragma once

#include "server/memory/admission.h"
#include "server/memory/buffer_table.h"
#include "server/monitoring/metrics.h"
#include "server/pool/pool.h"
#include "server/rpc/server_state.h"
#include "server/settings/settings.h"

namespace sortwire::server {

struct Resources {
  const Settings& settings;
  Admission& admission;
  Pool& pool;
  Metrics& metrics;
  BufferTable buffers = {};
  ServerState state = {};
};

}  // namespace sortwire::server

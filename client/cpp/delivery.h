// Gets one job to one server and its result back, by the quickest transport that works.
#pragma once

#include "client/cpp/client.h"
#include "client/cpp/endpoint.h"
#include "client/cpp/resident.h"
#include "kernels/core/job.h"

namespace sortwire::client {

Report deliver(const HostJob& job, const ClientOptions& options, const ResidentTable& residents,
               Endpoint& endpoint, const Route& route);

}  // namespace sortwire::client

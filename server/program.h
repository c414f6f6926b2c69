// sortwire-server from start to exit.
#pragma once

#include "server/pool/devices.h"

namespace sortwire::server {

// Returns the exit status. A test build brings devices that fail on demand.
int run_program(int argc, char** argv, decltype(&open_devices) open);

}  // namespace sortwire::server

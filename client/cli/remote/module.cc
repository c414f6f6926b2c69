#include <fmt/format.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "client/cli/remote/remote.h"
#include "kernels/core/sizes.h"
#include "wire/runtime.h"

namespace sortwire::cli {
namespace {

Remote::Runner connect(const ServerChoice& choice) {
  const auto own = choice.addresses.empty()
                       ? std::make_shared<PrivateServer>(std::vector<std::string>{"--devices", "auto"})
                       : nullptr;
  // The client ends before its server.
  const auto both = std::make_shared<std::pair<std::shared_ptr<PrivateServer>, Client>>(
      own, own ? Client(own->address()) : Client(choice.addresses, {choice.credentials}));
  return [both](const Request& request) { return both->second.run(request); };
}

void print_status(const std::string& server, const ServerInfo& info) {
  const auto use = [](uint64_t used, uint64_t total) {
    return concat(format_bytes(used), " of ", format_bytes(total), " in use");
  };
  fmt::print("server       {}\n", server);
  fmt::print("version      {}\n", info.version);
  fmt::print("host memory  {}; one job may take {}\n",
             use(info.host_memory_in_use_bytes, info.host_memory_bytes),
             format_bytes(info.max_job_memory_bytes));
  fmt::print("buffers      {}; {}\n", use(info.buffer_memory_in_use_bytes, info.buffer_memory_bytes),
             info.shared_socket.empty() ? "remote only" : "shared through " + info.shared_socket);
  for (const DeviceInfo& device : info.devices) {
    fmt::print("{:<12} {}{}\n", device.name, device.description,
               device.memory_bytes == 0 ? "" : "; " + use(device.memory_in_use_bytes, device.memory_bytes));
  }
}

void run_status(const ServerChoice& server) {
  const auto describe = [](const Client& client) { return client.server_info(); };
  if (server.addresses.empty()) {
    return print_status("private (name another with --server or SORTWIRE_SERVER)",
                        with_client(server, {}, describe));
  }
  for (const char* gap = ""; const std::string& address : Client(server.addresses).addresses()) {
    fmt::print("{}", std::exchange(gap, "\n"));
    print_status(address, Client(address, {server.credentials}).server_info());
  }
}

}  // namespace

extern "C" const Remote* sortwire_open_remote() {
  // It would repeat each failed handshake that the error goes on to name.
  setenv("GRPC_VERBOSITY", "NONE", 0);
  wire::turn_off_event_engine();
  static constexpr Remote kRemote{connect, run_status, run_bench};
  return &kRemote;
}

}  // namespace sortwire::cli

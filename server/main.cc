#include <poll.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <optional>

#include "kernels/cpu/parallel.h"
#include "server/admission.h"
#include "server/buffers/ticket_office.h"
#include "server/pool/devices.h"
#include "server/pool/pool.h"
#include "server/rpc/server.h"
#include "server/unix_socket.h"

namespace sortwire::server {
namespace {

constexpr std::chrono::seconds kGracePeriod(25);
constexpr int kExitTrouble = 2;

struct Settings {
  std::vector<std::string> addresses = {"127.0.0.1:50051"};
  std::string devices = "auto";
  uint64_t host_memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / 4 * 3;
  std::optional<uint64_t> device_memory;
  std::optional<uint64_t> buffer_memory;
  std::string shared_socket;
  double lease_seconds = 30;
  int busy_poll_microseconds = cpu::thread_count() >= 8 ? 1000 : 0;
  std::string log_level = "info";
  bool is_private = false;
};

void define_flags(CLI::App& app, Settings& settings) {
  const auto size = [&](const char* name, auto& variable, const char* help) {
    app.add_option(name, variable, help)
        ->transform(CLI::AsSizeValue(false).description(""))
        ->check(CLI::Range(kMiB, uint64_t{1} << 60).description(""))
        ->type_name("SIZE");
  };
  auto* listen = app.add_option("--listen", settings.addresses,
                                "HOST:PORT or unix:PATH; may be repeated (default 127.0.0.1:50051)")
                     ->type_name("ADDR");
  app.add_option("--devices", settings.devices, "auto, cpu, or GPU numbers such as 0,1 (default auto)")
      ->type_name("LIST");
  size("--host-memory", settings.host_memory,
       "Host memory for all jobs in progress, such as 8GiB (default 3/4 of RAM)");
  size("--device-memory", settings.device_memory,
       "Memory to hold on each GPU (default half of what is free)");
  size("--buffer-memory", settings.buffer_memory,
       "The part of --host-memory that buffers may take (default half)");
  auto* shared = app.add_option("--shared-socket", settings.shared_socket,
                                "Offer shared memory to clients on this machine, through a Unix socket here")
                     ->type_name("PATH");
  app.add_option("--lease-timeout", settings.lease_seconds,
                 "Close a buffer whose client has been silent for this long (default 30)")
      ->check(CLI::Range(0.1, 86'400.0).description(""))
      ->type_name("SECONDS");
  app.add_option("--busy-poll", settings.busy_poll_microseconds,
                 "How long a thread looks for more work before it sleeps (default 1000; 0 below 8 cores)")
      ->check(CLI::Range(0, 100'000).description(""))
      ->type_name("MICROSECONDS");
  app.add_option("--log-level", settings.log_level, "debug, info, warn, error or off (default info)")
      ->check(CLI::IsMember({"debug", "info", "warn", "error", "off"}).description(""))
      ->type_name("LEVEL");
  app.add_flag("--private", settings.is_private,
               "Serve the parent process: listen in a private folder, print the address, and exit when "
               "standard input closes")
      ->excludes(listen, shared);
  app.set_version_flag("--version", "sortwire-server " SORTWIRE_VERSION);
}

// Must come before any thread starts, so that all inherit the mask. Returns a descriptor that the signals
// make readable.
int catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

// Returns how long the jobs in progress may go on: not at all, if their only client has gone.
std::chrono::seconds wait_for_stop(int signals, const Settings& settings) {
  // With no events asked for, poll still reports that a pipe's other end has closed.
  std::array<pollfd, 2> watched = {{{signals, POLLIN, 0}, {settings.is_private ? STDIN_FILENO : -1, 0, 0}}};
  while (poll(watched.data(), watched.size(), -1) <= 0) {
  }
  return watched[1].revents == 0 ? kGracePeriod : std::chrono::seconds(0);
}

// Each connection and each unused ticket takes a descriptor, and the usual soft limit is 1024.
void allow_all_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void serve(Settings settings) {
  const int signals = catch_stop_signals();
  allow_all_descriptors();
  // Loaded lazily, each kernel would allocate device memory and stall every lane on its first use.
  setenv("CUDA_MODULE_LOADING", "EAGER", 0);
  spdlog::set_default_logger(spdlog::stderr_color_mt("sortwire"));
  spdlog::set_level(spdlog::level::from_str(settings.log_level));

  std::optional<PrivateFolder> folder;
  if (settings.is_private) {
    settings.addresses = {"unix:" + folder.emplace().path_of("socket")};
    settings.shared_socket = folder->path_of("shared");
  }
  const std::vector<SocketLock> locks(settings.addresses.begin(), settings.addresses.end());
  Admission admission(settings.host_memory, settings.buffer_memory.value_or(settings.host_memory / 2));
  const std::chrono::microseconds busy_poll(settings.busy_poll_microseconds);
  Pool pool(open_devices(settings.devices, settings.device_memory), busy_poll);
  for (const DeviceStatus& device : pool.statuses()) {
    spdlog::info("using {}: {}{}", device.name, device.description,
                 device.memory_bytes == 0 ? "" : ", " + format_bytes(device.memory_bytes) + " held");
  }
  spdlog::info("jobs may hold {} of host memory", format_bytes(admission.budget()));

  Resources resources{.admission = admission,
                      .pool = pool,
                      .lease_timeout = std::chrono::milliseconds(std::llround(1000 * settings.lease_seconds)),
                      .busy_poll = busy_poll};
  std::optional<TicketOffice> office;
  if (!settings.shared_socket.empty()) {
    resources.shared_socket = std::filesystem::absolute(settings.shared_socket);
    office.emplace(resources.shared_socket, resources.buffers);
    spdlog::info("offering shared memory through {}", resources.shared_socket);
  }
  Server server(settings.addresses, resources);
  if (settings.is_private) std::cout << settings.addresses[0] << '\n' << std::flush;
  const std::chrono::seconds grace = wait_for_stop(signals, settings);
  spdlog::info("shutting down");
  server.drain(grace);
}

int run(int argc, char** argv) {
  CLI::App app("Serves sort, argsort and top-k over gRPC, on GPUs or the CPU.", "sortwire-server");
  Settings settings;
  define_flags(app, settings);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kExitTrouble;
  }
  serve(settings);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace sortwire::server

int main(int argc, char** argv) {
  try {
    return sortwire::server::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "sortwire-server: " << error.what() << '\n';
    return sortwire::server::kExitTrouble;
  }
}

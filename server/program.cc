#include "server/program.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <thread>

#include "kernels/cpu/parallel.h"
#include "server/memory/descriptor_server.h"
#include "server/monitoring/log.h"
#include "server/rpc/health.h"
#include "server/rpc/server.h"
#include "wire/machine_limits.h"
#include "wire/runtime.h"
#include "wire/unix_socket.h"

// jemalloc reads this. Freed memory is outside the budget, so it goes back to the system: large arrays at
// once, and the rest within a second, which is long enough for the next job to reuse it. glibc would keep up
// to 64 MiB for each thread, or else be slower.
const char* malloc_conf = "background_thread:true,dirty_decay_ms:1000,oversize_threshold:33554432";

namespace sortwire::server {
namespace {

using namespace std::chrono_literals;

constexpr int kExitTrouble = 2;
constexpr int kExitDeviceFault = 3;

// It must come before any thread starts, so that all inherit the mask. The signals make the descriptor
// readable.
Descriptor catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGXCPU}) sigaddset(&signals, signal);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaddset(&signals, SIGHUP);  // Under nohup it stays ignored.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // The write or the allocation that would raise these fails instead.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
}

// Returns whether a signal came, as against a device fault or the end of a private server's parent.
bool wait_for_stop(const Descriptor& signals, const Resources& resources) {
  const Descriptor fault(check_system(eventfd(0, EFD_CLOEXEC), "cannot make an event"));
  const std::stop_callback on_fault(resources.pool.fault(), [&] { eventfd_write(fault.get(), 1); });
  // With no events asked for, poll still reports that a pipe's other end has closed.
  const int parent_pipe = resources.settings.is_private ? STDIN_FILENO : -1;
  std::array<pollfd, 3> watched = {
      {{fault.get(), POLLIN, 0}, {parent_pipe, 0, 0}, {signals.get(), POLLIN, 0}}};
  while (poll(watched.data(), watched.size(), -1) <= 0) {
  }
  return watched[0].revents == 0 && watched[1].revents == 0;
}

// Each connection and each unused ticket takes a descriptor, and the usual soft limit is 1024.
void allow_all_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Nothing can interrupt a slab that is running, and a broken device may never end one.
void exit_at_the_latest(std::chrono::milliseconds time, int status, std::filesystem::path folder) {
  std::thread([=, folder = std::move(folder)] {
    std::this_thread::sleep_for(time);
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    std::_Exit(status);
  }).detach();
}

void log_resources(const Pool& pool, const Admission& admission) {
  for (const DeviceStatus& device : pool.statuses()) {
    spdlog::info("using {}: {}{}", device.name, device.description,
                 device.memory_bytes == 0 ? "" : ", " + format_bytes(device.memory_bytes) + " held");
  }
  const Admission::Limits& limits = admission.limits();
  spdlog::info("jobs may hold {} of host memory: one job {}, and buffers {}", format_bytes(limits.memory),
               format_bytes(limits.job_memory), format_bytes(limits.buffer_memory));
  if (limits.memory > memory_limit())
    spdlog::warn("--host-memory is more than the {} that this process can have",
                 format_bytes(memory_limit()));
}

int serve(Settings settings, decltype(&open_devices) open) {
  const Descriptor signals = catch_stop_signals();
  start_logging(settings.log_level, settings.log_format == "json");
  allow_all_descriptors();
  // More threads would spend a container's quota early, and then every call would wait for the next period.
  const auto thread_limit = cpu::limit_threads(core_limit());
  // Loaded lazily, each kernel would allocate device memory and stall every worker on its first use.
  setenv("CUDA_MODULE_LOADING", "EAGER", 0);

  std::optional<PrivateFolder> folder;
  if (settings.is_private) {
    settings.addresses = {"unix:" + folder.emplace().path_of("socket")};
    settings.shared_socket = folder->path_of("shared");
  }
  if (!settings.shared_socket.empty())
    settings.shared_socket = std::filesystem::absolute(settings.shared_socket);
  std::vector<SocketLock> locks(settings.addresses.begin(), settings.addresses.end());
  locks.emplace_back(settings.health_address);
  Security security(settings);

  Admission admission({.memory = settings.host_memory,
                       .buffer_memory = settings.buffer_memory.value_or(settings.host_memory / 2),
                       .job_memory = settings.max_job_memory,
                       .buffers = settings.max_buffers,
                       .waiting_jobs = settings.max_in_transit / 2,
                       .lag = settings.idle_timeout / 6});
  Pool pool(open(settings.devices, settings.device_memory), settings.busy_poll);
  log_resources(pool, admission);
  Metrics metrics(settings.metrics_address, admission, pool);
  Resources resources{settings, admission, pool, metrics};
  std::optional<DescriptorServer> descriptor_server;
  if (!settings.shared_socket.empty()) {
    descriptor_server.emplace(settings.shared_socket, resources.buffers);
    spdlog::info("offering shared memory through {}", settings.shared_socket);
  }
  std::optional<Server> server(std::in_place, resources, security);
  if (settings.is_private) std::cout << settings.addresses[0] << '\n' << std::flush;

  if (wait_for_stop(signals, resources)) {
    spdlog::info("shutting down");
    server->drain();
  }
  const bool has_failed = pool.fault().stop_requested();
  const int status = has_failed ? kExitDeviceFault : EXIT_SUCCESS;
  exit_at_the_latest(3s, status, folder ? folder->path_of("") : "");
  if (has_failed) spdlog::critical("exiting, because only a new process can use the failed device");
  server->cut_off_calls();
  // A balancer then has time to see why.
  if (has_failed) std::this_thread::sleep_for(1s);
  server.reset();
  spdlog::info("stopped, with {} of host memory in use", format_bytes(admission.bytes_in_use()));
  return status;
}

}  // namespace

int run_program(int argc, char** argv, decltype(&open_devices) open) {
  wire::turn_off_event_engine();
  std::optional<Settings> settings;
  try {
    settings = read_settings(argc, argv);
    if (!settings) return EXIT_SUCCESS;
    if (settings->is_probe) return probe(settings->health_address) ? EXIT_SUCCESS : EXIT_FAILURE;
    const int status = serve(*settings, open);
    flush_log();
    return status;
  } catch (const std::exception& error) {
    const bool logs_json = settings && settings->log_format == "json" && settings->log_level != "off";
    if (logs_json) spdlog::critical("{}", error.what());
    flush_log();
    if (!logs_json) std::cerr << "sortwire-server: " << error.what() << '\n';
    return kExitTrouble;
  }
}

}  // namespace sortwire::server

#include "server/monitoring/watchdog.h"

#include <fcntl.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <filesystem>
#include <utility>

#include "wire/ticker.h"

namespace sortwire::server {

Watchdog::Watchdog(std::vector<Part> parts, std::chrono::milliseconds timeout,
                   std::function<void(bool)> on_change)
    : parts_(std::move(parts)),
      timeout_(timeout),
      on_change_(std::move(on_change)),
      observations_(parts_.size()),
      ticker_(start_ticker(timeout, [this](std::chrono::milliseconds tick) { look(tick); })) {}

void Watchdog::look(std::chrono::milliseconds tick) {
  const Part* stalled = nullptr;
  for (size_t i = 0; i < parts_.size(); ++i) {
    const std::optional<uint64_t> work = parts_[i].current_work();
    Observation& last = observations_[i];
    last = {work, work && work == last.work ? last.age + tick : std::chrono::milliseconds(0)};
    if (last.age >= timeout_) stalled = &parts_[i];
  }
  if (has_stalled_ == (stalled != nullptr)) return;
  has_stalled_ = !has_stalled_;
  if (stalled != nullptr) {
    spdlog::error("failing health checks: for {} ms, {}", timeout_.count(), stalled->complaint);
  } else {
    spdlog::warn("passing health checks again");
  }
  on_change_(has_stalled_);
}

std::vector<Watchdog::Part> listening_sockets() {
  std::vector<Watchdog::Part> parts;
  std::error_code without_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", without_proc)) {
    const int socket = std::stoi(entry.path().filename());
    int is_listening = 0;
    socklen_t size = sizeof(is_listening);
    getsockopt(socket, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &size);
    // One that is inherited from the parent is not ours to accept on.
    if (is_listening == 0 || (fcntl(socket, F_GETFD) & FD_CLOEXEC) == 0) continue;
    parts.push_back({"connections have waited to be accepted", [socket]() -> std::optional<uint64_t> {
                       pollfd waiting{socket, POLLIN};
                       return poll(&waiting, 1, 0) > 0 ? std::optional(0) : std::nullopt;
                     }});
  }
  return parts;
}

}  // namespace sortwire::server

// Notices work that stands still, so that health can say that calls are not being served.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace sortwire::server {

class Watchdog {
 public:
  struct Part {
    // The log gives it as what is wrong when this part has stalled.
    std::string complaint;
    // A number for the piece of work that the part has before it, or nothing if it has none.
    std::function<std::optional<uint64_t>()> current_work;
  };

  // A part has stalled when it has had the same piece of work for the timeout. on_change is told whether any
  // has.
  Watchdog(std::vector<Part> parts, std::chrono::milliseconds timeout, std::function<void(bool)> on_change);

 private:
  struct Observation {
    std::optional<uint64_t> work;
    std::chrono::milliseconds age{};
  };

  void look(std::chrono::milliseconds tick);

  const std::vector<Part> parts_;
  const std::chrono::milliseconds timeout_;
  const std::function<void(bool)> on_change_;
  std::vector<Observation> observations_;
  bool has_stalled_ = false;
  std::jthread ticker_;
};

// Returns a part for each socket that this process listens on. Some releases of gRPC never accept a
// connection again once they have run out of descriptors.
std::vector<Watchdog::Part> listening_sockets();

}  // namespace sortwire::server

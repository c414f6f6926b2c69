// What an operator decides. docs/server.md describes each.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "wire/limits.h"

namespace sortwire::server {

struct Settings {
  using Duration = std::chrono::milliseconds;

  std::vector<std::string> addresses = {"127.0.0.1:50051"};
  std::string health_address;
  std::string metrics_address;
  std::string shared_socket;
  std::string devices = "auto";

  uint64_t host_memory = 0;
  std::optional<uint64_t> device_memory;
  std::optional<uint64_t> buffer_memory;
  uint64_t max_job_memory = UINT64_MAX;
  uint64_t max_columns = wire::kDefaultMaxColumns;
  uint64_t max_calls = 4096;
  uint64_t max_in_transit = 0;
  uint64_t max_buffers = 1024;

  Duration idle_timeout = std::chrono::seconds(60);
  Duration lease_timeout = std::chrono::seconds(30);
  Duration stall_timeout = std::chrono::seconds(60);
  Duration max_connection_age{0};
  Duration drain_delay{0};
  Duration grace_period = std::chrono::seconds(25);
  std::chrono::microseconds busy_poll{0};

  // These are paths.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;

  std::string log_level = "info";
  std::string log_format = "text";

  bool is_private = false;
  bool is_probe = false;
};

// Reads the flags, and a SORTWIRE_ variable for each that is absent. Returns nothing after --help or
// --version, and throws InvalidArgument for a bad one.
std::optional<Settings> read_settings(int argc, char** argv);

}  // namespace sortwire::server

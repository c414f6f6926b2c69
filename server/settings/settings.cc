#include "server/settings/settings.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>

#include "kernels/core/sizes.h"
#include "server/settings/budgets.h"
#include "wire/machine_limits.h"

namespace sortwire::server {
namespace {

// A private server has none of this group's settings.
constexpr const char* kNetwork = "Network and security";

// Replaces a validator's messages, which speak of CLI11's types, by one that says what to write.
CLI::Validator expecting(const char* expected, const CLI::Validator& validator) {
  const auto validate = [=](std::string& text) {
    std::string refusal = concat('"', text, "\" is not ", expected);
    try {
      return validator(text).empty() ? "" : refusal;
    } catch (const CLI::ValidationError&) {
      return refusal;
    }
  };
  return {validate, ""};
}

void add_network_flags(CLI::App& app, Settings& settings) {
  const auto add = [&](const char* name, auto& variable, const char* type, const char* help) {
    return app.add_option(name, variable, help)->type_name(type)->group(kNetwork);
  };
  const auto add_file = [&](const char* name, std::string& variable, const char* help) {
    return add(name, variable, "FILE", help)->check(CLI::Validator(CLI::ExistingFile).description(""));
  };
  add("--listen", settings.addresses, "ADDR",
      "HOST:PORT or unix:PATH; may be repeated (default 127.0.0.1:50051)")
      ->delimiter(',');
  add("--health-listen", settings.health_address, "ADDR", "Also serve health here, alone and without TLS");
  add("--metrics-listen", settings.metrics_address, "IP:PORT", "Serve Prometheus metrics here, at /metrics");
  add("--shared-socket", settings.shared_socket, "PATH",
      "Offer shared memory to clients on this machine, through a Unix socket here");
  add_file("--tls-cert", settings.tls_cert, "Use TLS on TCP, with this PEM certificate chain");
  add_file("--tls-key", settings.tls_key, "The certificate's PEM private key");
  add_file("--tls-client-ca", settings.tls_client_ca, "Require client certificates that these CAs signed");
  add_file("--token-file", settings.token_file,
           "Require a bearer token from this file, whose lines are TOKEN or NAME TOKEN");
}

void add_limit_flags(CLI::App& app, Settings& settings) {
  const auto size = [&](const char* name, auto& variable, const char* help) {
    app.add_option(name, variable, help)
        ->transform(expecting("a size from 1MiB to 1EiB in whole units, such as 1536MiB or 8GB",
                              CLI::AsSizeValue(true) & CLI::Range(kMiB, uint64_t{1} << 60)))
        ->type_name("SIZE")
        ->group("Limits");
  };
  const auto count = [&](const char* name, uint64_t& variable, int most, const char* help) {
    app.add_option(name, variable, concat(help, " (default ", variable, ")"))
        ->check(CLI::Range(1, most).description(""))
        ->type_name("N")
        ->group("Limits");
  };
  size("--host-memory", settings.host_memory,
       "For all jobs and buffers, such as 8GiB (default 3/4 of RAM, or of the container's limit)");
  size("--buffer-memory", settings.buffer_memory, "The part of that which buffers may take (default half)");
  size("--max-job-memory", settings.max_job_memory, "The part that one job may take (default 15/16)");
  size("--device-memory", settings.device_memory, "To hold on each GPU (default half of what is free)");
  count("--max-columns", settings.max_columns, wire::kMostColumns, "Key and value columns in one job");
  count("--max-calls", settings.max_calls, 1'000'000, "Calls and streams in progress");
  app.add_option("--max-in-transit", settings.max_in_transit,
                 "Requests arriving or waiting, and replies leaving (default 64 for each GiB of "
                 "--host-memory, or 256)")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->type_name("N")
      ->group("Limits");
  count("--max-buffers", settings.max_buffers, 100'000, "Open buffers");
}

void add_time_flags(CLI::App& app, Settings& settings) {
  const auto seconds = [&](const char* name, Settings::Duration& variable, double least, const char* help) {
    const auto set = [=, &variable](double value) {
      const bool is_in_range = value >= least && value <= 86'400;
      if (!is_in_range) throw CLI::ValidationError(name, concat("expected ", least, " to 86400 seconds"));
      variable = std::chrono::round<Settings::Duration>(std::chrono::duration<double>(value));
    };
    app.add_option_function<double>(name, set, concat(help, " (default ", variable.count() / 1000, ")"))
        ->check(expecting("a plain number of seconds", CLI::Number))
        ->type_name("SECONDS")
        ->group("Times");
  };
  seconds("--idle-timeout", settings.idle_timeout, 0.1,
          "Cut off a call whose client takes this long over a message, or over 1 MiB of small ones");
  seconds("--lease-timeout", settings.lease_timeout, 0.1,
          "Close a buffer whose client has been silent for this long");
  seconds("--stall-timeout", settings.stall_timeout, 0.1,
          "Fail health checks while calls, connections or a GPU have stood still for this long");
  seconds("--max-connection-age", settings.max_connection_age, 0,
          "If not 0, have clients connect anew this often, and so find new replicas");
  seconds("--drain-delay", settings.drain_delay, 0,
          "After SIGTERM, take new jobs for this long while no longer ready");
  seconds("--grace-period", settings.grace_period, 0, "Then give the jobs in progress this long");
  app.add_option_function<int>(
         "--busy-poll", [&](int count) { settings.busy_poll = std::chrono::microseconds(count); },
         "How long a thread looks for more work before it sleeps (default 2000; 0 below 8 cores)")
      ->check(CLI::Range(0, 100'000).description(""))
      ->type_name("MICROSECONDS")
      ->group("Times");
}

void add_flags(CLI::App& app, Settings& settings) {
  app.add_option("--devices", settings.devices,
                 "auto, or GPU numbers and cpu, such as 0,1,cpu (default auto)")
      ->type_name("LIST");
  app.add_option("--log-level", settings.log_level, "debug, info, warning, error or off (default info)")
      ->check(CLI::IsMember({"debug", "info", "warning", "error", "off"}).description(""))
      ->type_name("LEVEL");
  app.add_option("--log-format", settings.log_format, "text or json (default text)")
      ->check(CLI::IsMember({"text", "json"}).description(""))
      ->type_name("FORMAT");
  add_network_flags(app, settings);
  add_limit_flags(app, settings);
  add_time_flags(app, settings);
  app.add_flag("--probe", settings.is_probe,
               "Serve nothing: exit with 0 if the server at --health-listen is ready, and else with 1");
  CLI::Option* is_private = app.add_flag(
      "--private", settings.is_private,
      "Serve the parent process: listen in a private folder, print the address, and exit when standard "
      "input closes");
  for (CLI::Option* option : app.get_options()) {
    if (option->get_group() == kNetwork) is_private->excludes(option);
  }
  app.set_version_flag("--version", "sortwire-server " SORTWIRE_VERSION);
  app.footer("Each setting is also a variable: --host-memory is SORTWIRE_HOST_MEMORY. The flag wins.");
}

// Some releases of CLI11 pass over a variable whose value is bad.
void read_variables(CLI::App& app, bool is_private) {
  for (CLI::Option* option : app.get_options()) {
    const bool is_setting = option->get_expected_min() > 0;
    if (!is_setting || option->count() > 0 || (is_private && option->get_group() == kNetwork)) continue;
    std::string name = "SORTWIRE_" + option->get_single_name();
    for (char& letter : name) letter = letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
    const char* value = std::getenv(name.c_str());
    if (value == nullptr || *value == '\0') continue;
    try {
      option->add_result(std::string(value))->run_callback();
    } catch (const CLI::ParseError& error) {
      throw InvalidArgument(name, ": ", error.what());
    }
  }
}

}  // namespace

std::optional<Settings> read_settings(int argc, char** argv) {
  Settings settings{.host_memory = default_host_memory(memory_limit()),
                    .busy_poll = std::chrono::microseconds(core_limit() >= 8 ? 2000 : 0)};
  CLI::App app("Serves sort, argsort and top-k over gRPC, on GPUs or the CPU.", "sortwire-server");
  add_flags(app, settings);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InvalidArgument(error.what(), "; see --help");
  }
  read_variables(app, settings.is_private);
  // By default the machine has a third as much again as the budget.
  if (settings.max_in_transit == 0)
    settings.max_in_transit = std::max<uint64_t>(256, settings.host_memory / 4 / wire::kMaxMessageBytes);
  if (settings.tls_cert.empty() != settings.tls_key.empty())
    throw InvalidArgument("TLS needs both --tls-cert and --tls-key");
  if (settings.tls_cert.empty() && !settings.tls_client_ca.empty())
    throw InvalidArgument("--tls-client-ca needs --tls-cert and --tls-key");
  if (settings.is_probe && settings.health_address.empty())
    throw InvalidArgument("--probe needs --health-listen");
  return settings;
}

}  // namespace sortwire::server

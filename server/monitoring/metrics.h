// Prometheus metrics. docs/operations.md lists them.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "server/memory/admission.h"
#include "server/monitoring/web_page.h"
#include "server/pool/pool.h"

namespace sortwire::server {

struct CallRecord {
  const char* method = "unknown";
  std::string client;
  std::chrono::duration<double> time{};
  uint64_t received_bytes = 0;
  uint64_t sent_bytes = 0;
};

class Metrics {
 public:
  // With an empty address nothing is served or counted.
  Metrics(const std::string& address, const Admission& admission, const Pool& pool);
  ~Metrics();

  // Starts the series at zero. Prometheus would miss the first rise of one that appeared with its first call.
  void expect_calls(const char* method, const char* status);
  void call_began();
  void call_ended(const CallRecord& call, const char* status);
  void job_ran(const Report& report);

  void set_ready(bool is_ready);
  // `file` is the name of its setting.
  void set_reload_failing(const char* file, bool is_failing);
  void set_expiry(const char* file, std::chrono::system_clock::time_point expiry);

 private:
  class Collection;

  std::unique_ptr<Collection> collection_;
  std::optional<WebPage> page_;
};

}  // namespace sortwire::server

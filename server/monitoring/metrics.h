// Prometheus metrics. docs/operations.md lists them.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "server/jobs/admission.h"
#include "server/monitoring/web_page.h"
#include "server/pool/pool.h"

namespace sortwire::server {

class Metrics {
 public:
  // With an empty address nothing is served or counted.
  Metrics(const std::string& address, const Admission& admission, const Pool& pool);
  ~Metrics();

  // Starts the series at zero. Prometheus would miss the first rise of one that appeared with its first call.
  void expect_calls(const char* method, const char* status);
  void call_began();
  void call_ended(const char* method, const char* status, std::chrono::duration<double> time);
  void job_ran(const Report& report);

 private:
  class Collection;

  std::unique_ptr<Collection> collection_;
  std::optional<WebPage> page_;
};

}  // namespace sortwire::server

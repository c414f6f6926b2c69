// Prometheus metrics. docs/operations.md lists them.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "server/admission.h"
#include "server/pool/pool.h"

namespace sortwire::server {

class Metrics {
 public:
  // With an empty address nothing is served or counted.
  Metrics(const std::string& address, const Admission& admission, const Pool& pool);
  ~Metrics();

  void call_began();
  void call_ended(const char* method, const char* status, std::chrono::duration<double> time);
  void job_ran(const Report& report);

 private:
  class Collection;
  struct Endpoint;

  std::shared_ptr<Collection> collection_;
  std::unique_ptr<Endpoint> endpoint_;
};

}  // namespace sortwire::server

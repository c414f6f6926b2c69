// Where a command's requests run: on the named server, on a private one, or in this process.
#pragma once

#include <cstdint>

#include "client/cli/remote/remote.h"

namespace sortwire::cli {

class Sorter {
 public:
  explicit Sorter(const ServerChoice& choice) : choice_(choice) {}

  Result run(const Request& request, uint64_t key_count);

  // It adds up all the requests so far.
  const Report& report() const { return report_; }

 private:
  const ServerChoice& choice_;
  Remote::Runner run_on_server_;
  Report report_;
};

}  // namespace sortwire::cli

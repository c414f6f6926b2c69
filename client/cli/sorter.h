// Where a command's requests run: on the named server, on a private one, or in this process.
#pragma once

#include <cstdint>
#include <optional>

#include "client/cli/with_client.h"

namespace sortwire::cli {

class Sorter {
 public:
  explicit Sorter(const ServerChoice& choice) : choice_(choice) {}

  Result run(const Request& request, uint64_t key_count);

  // Of all the requests so far.
  const Report& report() const { return report_; }

 private:
  // The first call starts a private server if none is named.
  const Client& client();

  const ServerChoice& choice_;
  std::optional<PrivateServer> server_;
  std::optional<Client> client_;
  Report report_;
};

}  // namespace sortwire::cli

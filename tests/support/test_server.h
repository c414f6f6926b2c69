#pragma once

#include <string>
#include <vector>

#include "client/cpp/client.h"
#include "client/cpp/private_server.h"
#include "tests/conformance/case.h"

namespace sortwire::test {

// The real sortwire-server, and a client that does not retry.
struct TestServer {
  PrivateServer process;
  Client client;

  explicit TestServer(const std::vector<std::string>& flags, Transport transport = Transport::kAuto)
      : process(flags), client(process.address(), {.max_attempts = 1, .transport = transport}) {}

  Result run(const Case& given) const;
  Answer answer(const Case& given) const;
};

}  // namespace sortwire::test

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cpp/client.h"
#include "client/cpp/private_server.h"
#include "tests/conformance/case.h"

namespace sortwire::test {

// The request views the case.
Request request_for(const Case& given);
Answer answer_of(const Case& given, const Result& result);

// An argsort of random f32.
Case random_floats(uint64_t rows, uint64_t length);

// Whether the condition comes true within some seconds.
bool eventually(const std::function<bool()>& condition);

// The real sortwire-server, and a client that does not retry.
struct TestServer {
  PrivateServer process;
  Client client;

  explicit TestServer(const std::vector<std::string>& flags, Transport transport = Transport::kAuto,
                      const char* program = "sortwire-server")
      : process(flags, PrivateServer::default_program().replace_filename(program)),
        client(process.address(), {.max_attempts = 1, .transport = transport}) {}

  Result run(const Case& given) const { return client.run(request_for(given)); }
  Answer answer(const Case& given) const { return answer_of(given, run(given)); }
  uint64_t memory_in_use() const { return client.server_info().host_memory_in_use_bytes; }
  uint64_t job_memory_in_use() const {
    const ServerInfo info = client.server_info();
    return info.host_memory_in_use_bytes - info.buffer_memory_in_use_bytes;
  }
};

}  // namespace sortwire::test

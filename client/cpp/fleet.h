// A client's servers, and how work is spread over them and retried.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "client/cpp/client.h"
#include "client/cpp/endpoint.h"

namespace sortwire::client {

class Fleet {
 public:
  using Task = std::function<void(size_t part, Endpoint&, const Route&)>;

  Fleet(const std::string& addresses, const ClientOptions& options);

  const ClientOptions& options() const { return options_; }
  const std::deque<Endpoint>& endpoints() const { return endpoints_; }

  // Does the task for each part, several at once. A part whose server is unavailable goes to another, or
  // waits. `preferred` gets the first part, unless it has just failed.
  void run(size_t part_count, const Task& task, Endpoint* preferred = nullptr);

 private:
  std::vector<Endpoint*> choose_endpoints(Endpoint* preferred);

  const ClientOptions options_;
  std::deque<Endpoint> endpoints_;
  std::atomic<size_t> turn_ = 0;
};

}  // namespace sortwire::client

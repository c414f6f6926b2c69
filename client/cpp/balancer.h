// A client's servers, and how work is spread over them and retried.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "client/cpp/client.h"
#include "client/cpp/endpoint.h"
#include "client/cpp/parts.h"

namespace sortwire::client {

class Balancer {
 public:
  using Task = std::function<void(Part, Endpoint&, const Route&)>;

  Balancer(const std::string& addresses, const ClientOptions& options);

  const ClientOptions& options() const { return options_; }
  const std::deque<Endpoint>& endpoints() const { return endpoints_; }
  // Returns them all, starting one further each time.
  std::vector<Endpoint*> in_turn();

  // Does the task for each part, several at once. A part whose server is unavailable goes to another, or
  // waits, and one that is too large for its server is halved. `preferred` gets the first part, unless it has
  // just failed. If this client has not yet seen a job of the same `kind` succeed, one part goes first,
  // alone: should it break a device, it then does not break them all.
  void run(std::vector<Part> parts, const Task& task, const CallOptions& call, Endpoint* preferred = nullptr,
           const std::string& kind = {});
  // It is for work that has no parts.
  void run_one(const std::function<void(Endpoint&, const Route&)>& task, const CallOptions& call,
               Endpoint* preferred = nullptr);

 private:
  void run_until_done(std::vector<Part> parts, const Task& task, const CallContext& context,
                      Endpoint* preferred, bool needs_probe);
  std::vector<Endpoint*> choose_endpoints(Endpoint* preferred);
  bool is_proven(const std::string& kind);
  void note_proven(const std::string& kind);

  const ClientOptions options_;
  const std::shared_ptr<const ChannelFactory> channels_;
  std::deque<Endpoint> endpoints_;
  std::atomic<size_t> turn_ = 0;
  std::mutex mutex_;
  std::set<std::string> proven_kinds_;
};

}  // namespace sortwire::client

#include "client/cli/sorter.h"

#include <chrono>

#include "client/cpp/checked_job.h"
#include "kernels/cpu/engine.h"

namespace sortwire::cli {
namespace {

// With fewer, the CPU is done before a GPU has started.
constexpr uint64_t kKeysToRepayAGpu = uint64_t{1} << 26;

Result run_here(const Request& request) {
  client::CheckedJob checked(request, {});
  const auto start = std::chrono::steady_clock::now();
  const std::vector<std::string> kernels = cpu::run(checked.job).names();
  checked.result.report = {.devices = {"cpu"},
                           .kernels = {kernels.begin(), kernels.end()},
                           .kernel_time = std::chrono::steady_clock::now() - start};
  return checked.take_result();
}

}  // namespace

Result Sorter::run(const Request& request, uint64_t key_count) {
  const bool stays_here = choice_.addresses.empty() && key_count < kKeysToRepayAGpu;
  Result result = stays_here ? run_here(request) : client().run(request);
  report_.add(std::move(result.report));
  return result;
}

const Client& Sorter::client() {
  if (client_) return *client_;
  if (!choice_.addresses.empty())
    return client_.emplace(choice_.addresses, ClientOptions{choice_.credentials});
  server_.emplace(std::vector<std::string>{"--devices", "auto"});
  return client_.emplace(server_->address());
}

}  // namespace sortwire::cli

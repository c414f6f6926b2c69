#include "client/cli/commands/sorter.h"

#include <chrono>

#include "client/cpp/checked_job.h"
#include "kernels/cpu/engine.h"

namespace sortwire::cli {
namespace {

// With fewer keys, the CPU is done before a GPU has started.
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
  if (!stays_here && !run_on_server_) run_on_server_ = remote().connect(choice_);
  Result result = stays_here ? run_here(request) : run_on_server_(request);
  report_.add(std::move(result.report));
  return result;
}

}  // namespace sortwire::cli

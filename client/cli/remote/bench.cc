#include "client/cli/remote/bench.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <future>
#include <nlohmann/json.hpp>
#include <vector>

namespace sortwire::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array kStages = {
    std::pair("queue", &Report::queue_time), std::pair("upload", &Report::upload_time),
    std::pair("kernel", &Report::kernel_time), std::pair("download", &Report::download_time)};

double in_ms(Clock::duration time) { return std::chrono::duration<double, std::milli>(time).count(); }

struct Tally {
  std::vector<double> latencies_ms;
  Report report;
};

// Each call of a burst has a caller of its own, which keeps its result.
Tally call_until(Clock::time_point end, std::span<Load::Caller> burst) {
  Tally tally;
  do {
    for (Load::Caller& caller : burst) {
      const Clock::time_point start = Clock::now();
      caller.call();
      tally.latencies_ms.push_back(in_ms(Clock::now() - start));
    }
    for (Load::Caller& caller : burst) tally.report.add(caller.check());
  } while (Clock::now() < end);
  return tally;
}

nlohmann::ordered_json measure(const BenchCommand& command, const Client& client) {
  const Load load(command.shape, command.memory, client);
  std::vector<Load::Caller> callers;
  while (callers.size() < command.concurrency * command.burst) callers.emplace_back(load);
  fmt::print(stderr, "sortwire: the first result is right; measuring for {} s\n", command.seconds);
  const Clock::time_point start = Clock::now();
  const Clock::time_point end =
      start + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(command.seconds));
  std::vector<std::future<Tally>> threads(command.concurrency);
  for (size_t i = 0; i < threads.size(); ++i)
    threads[i] = std::async(std::launch::async, call_until, end,
                            std::span(callers).subspan(i * command.burst, command.burst));
  Tally tally;
  for (auto& thread : threads) {
    Tally part = thread.get();
    tally.latencies_ms.insert(tally.latencies_ms.end(), part.latencies_ms.begin(), part.latencies_ms.end());
    tally.report.add(std::move(part.report));
  }
  const double seconds = in_ms(Clock::now() - start) / 1000;

  std::ranges::sort(tally.latencies_ms);
  const size_t calls = tally.latencies_ms.size();
  const double rate = static_cast<double>(calls) / seconds;
  const auto percentile = [&](size_t percent) {
    return tally.latencies_ms[divide_up(calls * percent, 100) - 1];
  };
  nlohmann::ordered_json figures = {
      {"calls", calls},
      {"seconds", seconds},
      {"calls_per_second", rate},
      {"keys_per_second", rate * static_cast<double>(command.shape.rows * command.shape.length)},
      {"bytes_per_second", rate * static_cast<double>(load.bytes_moved())},
      {"p50_ms", percentile(50)},
      {"p99_ms", percentile(99)},
      {"transports", transport_names(tally.report)},
      {"devices", tally.report.devices},
      {"kernels", tally.report.kernels},
  };
  for (const auto& [stage, time] : kStages)
    figures["mean_stage_ms"][stage] = in_ms(tally.report.*time) / static_cast<double>(calls);
  return figures;
}

void print_table(const nlohmann::ordered_json& figures) {
  const auto number = [&](const char* name) { return figures.at(name).get<double>(); };
  const auto names = [&](const char* name) {
    return fmt::to_string(fmt::join(figures.at(name).get<std::vector<std::string>>(), ", "));
  };
  fmt::print("calls       {:.0f} in {:.2f} s, all checked\n", number("calls"), number("seconds"));
  fmt::print("throughput  {:.1f} calls/s, {:.2f} million keys/s, {:.3f} GB/s in and out\n",
             number("calls_per_second"), number("keys_per_second") / 1e6, number("bytes_per_second") / 1e9);
  fmt::print("latency     p50 {:.3f} ms, p99 {:.3f} ms\n", number("p50_ms"), number("p99_ms"));
  fmt::print("ran         {} on {}\n", names("kernels"), names("devices"));
  fmt::print("transport   {}\n", names("transports"));
  for (const auto& [stage, time] : kStages) {
    fmt::print("{:<11} {:.3f} ms a call\n", stage, figures.at("mean_stage_ms").at(stage).get<double>());
  }
}

}  // namespace

void run_bench(const BenchCommand& command, const ServerChoice& server) {
  constexpr int kLongest = 86'400;
  const bool is_in_range = command.seconds >= 0 && command.seconds <= kLongest;
  if (!is_in_range)
    throw InvalidArgument("--duration is ", command.seconds, "; expected 0 to ", kLongest, " seconds");
  const auto figures =
      with_client(server, command.options, [&](const Client& client) { return measure(command, client); });
  command.writes_json ? fmt::print("{}\n", figures.dump(2)) : print_table(figures);
}

}  // namespace sortwire::cli

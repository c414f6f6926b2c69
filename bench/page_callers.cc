// Usage: sortwire-page-callers ADDRESS ROWS CALLERS SECONDS
// Uploads scores and prices, and prints how many calls a second the callers make together. Each call asks for
// the best 100 scores within a range of prices that a tenth of the rows meet, and no two ask for the same
// range.

#include <algorithm>
#include <atomic>
#include <iostream>
#include <random>
#include <thread>

#include "client/cpp/client.h"

using namespace sortwire;

int main(int argc, char** argv) try {
  if (argc != 5) throw std::invalid_argument("expected ADDRESS ROWS CALLERS SECONDS");
  const Client client(argv[1]);
  std::vector<float> column(std::stoull(argv[2]));
  std::mt19937 random(0);
  const auto upload_random = [&] {
    std::ranges::generate(column, [&] { return std::uniform_real_distribution<float>(0, 100)(random); });
    return client.upload(column);
  };
  const ResidentArray scores = upload_random();
  const ResidentArray prices = upload_random();
  const auto ask = [&](double least) {
    const Result page = client.run({.keys = {Keys::of(scores, Direction::kDescending)},
                                    .k = 100,
                                    .index_type = IndexType::kU32,
                                    .where = {Condition::of(prices, Comparison::kGreaterOrEqual, least),
                                              Condition::of(prices, Comparison::kLess, least + 10)}});
    for (const uint32_t index : page.indices.as<uint32_t>()) {
      if (index >= prices.size() || prices[index] < least || prices[index] >= least + 10) std::abort();
    }
  };
  ask(0);

  std::atomic<uint64_t> call_count = 0;
  const auto start = std::chrono::steady_clock::now();
  const auto seconds_passed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  std::vector<std::jthread> callers(std::stoul(argv[3]));
  for (std::jthread& caller : callers) {
    caller = std::jthread([&, seconds = std::stod(argv[4])] {
      while (seconds_passed() < seconds) ask(static_cast<double>(++call_count % 90'000) / 1000);
    });
  }
  callers.clear();
  std::cout << static_cast<double>(call_count) / seconds_passed() << '\n';
} catch (const std::exception& error) {
  std::cerr << "sortwire-page-callers: " << error.what() << '\n';
  return 1;
}

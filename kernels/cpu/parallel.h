#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace sortwire::cpu {

// Fewer keys than this are not worth sharing among threads.
inline constexpr uint64_t kParallelLength = uint64_t{1} << 17;

uint64_t thread_count();

// The limit holds for the whole process, while the result lives.
[[nodiscard]] std::shared_ptr<const void> limit_threads(uint64_t count);

// Calls function(begin, end) on stretches that cover [0, count), each of about `grain` or more.
void parallel_stretches(uint64_t count, uint64_t grain,
                        const std::function<void(uint64_t, uint64_t)>& function);

// Calls function(i) for each i below `count`, on several threads if they are many. The function is copied to
// each stretch, so that the compiler may keep what it captured by value in registers, and vectorise the loop.
template <typename Function>
void for_each_index(uint64_t count, const Function& function) {
  const auto loop = [&](uint64_t begin, uint64_t end) {
    const Function local = function;
    for (uint64_t i = begin; i < end; ++i) local(i);
  };
  count < kParallelLength ? loop(0, count) : parallel_stretches(count, kParallelLength / 4, loop);
}

}  // namespace sortwire::cpu

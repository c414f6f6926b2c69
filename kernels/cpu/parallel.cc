#include "kernels/cpu/parallel.h"

#include <pthread.h>
#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>

namespace sortwire::cpu {
namespace {

// oneTBB does not survive a fork: its threads are gone in the child, and may have held its locks. None of
// this is a function's static, whose guard a fork could leave locked.
std::atomic<bool> has_started = false;
bool is_child = false;
[[maybe_unused]] const int kRegistered = pthread_atfork(nullptr, nullptr, [] { is_child = has_started; });

bool has_threads() {
  if (!has_started) has_started = true;
  return !is_child;
}

}  // namespace

uint64_t thread_count() {
  if (!has_threads()) return 1;
  return std::min<uint64_t>(tbb::this_task_arena::max_concurrency(),
                            tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

std::shared_ptr<const void> limit_threads(uint64_t count) {
  return std::make_shared<tbb::global_control>(tbb::global_control::max_allowed_parallelism, count);
}

void parallel_stretches(uint64_t count, uint64_t grain,
                        const std::function<void(uint64_t, uint64_t)>& function) {
#ifdef __SANITIZE_THREAD__
  grain = count;  // It cannot see how oneTBB orders its threads.
#endif
  if (count <= grain || !has_threads()) return function(0, count);
  // Without isolation, a thread that waits here could start another row and hold scratch for both.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(tbb::blocked_range<uint64_t>(0, count, grain),
                      [&](const auto& range) { function(range.begin(), range.end()); });
  });
}

}  // namespace sortwire::cpu

#include <cuda_runtime.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <span>
#include <stdexcept>
#include <vector>

#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {
Vector<std::byte, 16> dynamic_shared_memory[emulator::kSharedBytes / 16];
}  // namespace sortwire::cuda

namespace emulator {
namespace {

using boost::context::fiber;

constexpr unsigned kLanes = 32;
constexpr std::byte kPoison{0xa5};

enum class Wait : uint8_t { kWarp, kBlock, kFinished };

struct Thread {
  // The thread while it waits, and the scheduler while it runs.
  fiber other_side;
  Wait wait = Wait::kWarp;
  uint64_t offered = 0;
};

std::vector<Thread> threads;
std::array<uint64_t, kLanes> warp_values;
bool block_vote = false;

void wait_for(Wait wait, uint64_t offered) {
  Thread& thread = threads[threadIdx.x];
  thread.wait = wait;
  thread.offered = offered;
  thread.other_side = std::move(thread.other_side).resume();
}

// Runs a warp as far as it can go alone, which shows up missing barriers. Returns where it stopped.
Wait run_warp(unsigned first_thread) {
  const std::span lanes(&threads[first_thread], kLanes);
  while (true) {
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      threadIdx.x = first_thread + lane;
      if (lanes[lane].wait != Wait::kFinished)
        lanes[lane].other_side = std::move(lanes[lane].other_side).resume();
    }
    const Wait wait = lanes[0].wait;
    if (std::ranges::count(lanes, wait, &Thread::wait) != kLanes)
      throw std::logic_error("a warp's lanes diverged");
    if (wait != Wait::kWarp) return wait;
    std::ranges::transform(lanes, warp_values.begin(), &Thread::offered);
  }
}

void run_block(const std::function<void()>& kernel) {
  static boost::context::pooled_fixedsize_stack stacks(size_t{32} * 1024 +
                                                       320);  // Odd, to spread over the cache.
  threads = std::vector<Thread>(blockDim.x);
  for (Thread& thread : threads) {
    thread.other_side = fiber(std::allocator_arg, stacks, [&](fiber&& scheduler) {
      thread.other_side = std::move(scheduler);
      kernel();
      thread.wait = Wait::kFinished;
      return std::move(thread.other_side);
    });
  }
  const unsigned warps = blockDim.x / kLanes;
  for (unsigned finished = 0, round = blockIdx.x; finished == 0; ++round) {
    // Warps take turns going first.
    for (unsigned i = 0; i < warps; ++i) {
      finished += run_warp((round % 2 == 0 ? i : warps - 1 - i) * kLanes) == Wait::kFinished ? 1 : 0;
    }
    if (finished != 0 && finished != warps) throw std::logic_error("only part of a block reached a barrier");
    block_vote = std::ranges::any_of(threads, [](const Thread& thread) { return thread.offered != 0; });
  }
}

}  // namespace

void run_grid(unsigned blocks, unsigned thread_count, size_t shared_bytes,
              const std::function<void()>& kernel) {
  const auto shared = std::as_writable_bytes(std::span(sortwire::cuda::dynamic_shared_memory));
  if (shared_bytes > shared.size()) throw std::logic_error("a launch asks for too much shared memory");
  gridDim.x = blocks;
  blockDim.x = thread_count;
  std::ranges::fill(shared, kPoison);
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    std::ranges::fill(shared.first(shared_bytes), kPoison);
    run_block(kernel);
  }
  if (!std::ranges::all_of(shared.subspan(shared_bytes), [](std::byte byte) { return byte == kPoison; })) {
    throw std::logic_error("a kernel wrote past its shared memory");
  }
}

bool meet_block(bool vote) {
  wait_for(Wait::kBlock, vote ? 1 : 0);
  return block_vote;
}

const std::array<uint64_t, kLanes>& meet_warp(uint64_t value) {
  wait_for(Wait::kWarp, value);
  return warp_values;
}

}  // namespace emulator

// cpu.py calls the CPU backend through this.

#include <tbb/task_arena.h>

#include <map>

#include "kernels/cpu/engine.h"

// Sorts rows of f32, or with k > 0, finds the k largest of each. Either output may be null.
extern "C" void run_f32(const std::byte* keys, uint64_t rows, uint64_t length, uint64_t k,
                        std::byte* sorted_keys, std::byte* indices, int threads) {
  using namespace sortwire;
  HostJob job{{.keys = {{KeyType::kF32, k > 0 ? Direction::kDescending : Direction::kAscending}},
               .rows = RowShape::equal(rows, length),
               .returns_keys = sorted_keys != nullptr},
              {{keys, sorted_keys}},
              indices};
  if (k > 0) job.shape.selection.k = k;
  if (indices != nullptr) job.shape.index_type = IndexType::kI64;
  static std::map<int, tbb::task_arena> arenas;
  arenas.try_emplace(threads, threads).first->second.execute([&] { cpu::run(job); });
}

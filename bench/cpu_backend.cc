// cpu.py calls the CPU backend through this.

#include <tbb/task_arena.h>

#include <map>

#include "kernels/cpu/engine.h"

// Sorts rows of f32, or with k > 0, finds the k largest of each. Either output may be null.
extern "C" void run_f32(const std::byte* keys, uint64_t rows, uint64_t length, uint64_t k,
                        std::byte* sorted_keys, std::byte* indices, int threads) {
  using namespace sortwire;
  JobShape shape;
  shape.keys.push_back({KeyType::kF32, k > 0 ? Direction::kDescending : Direction::kAscending});
  shape.rows = RowShape::equal(rows, length);
  shape.returns_keys = sorted_keys != nullptr;
  if (k > 0) shape.selection.k = k;
  if (indices != nullptr) shape.index_type = IndexType::kI64;
  const HostJob job{std::move(shape), {{keys, sorted_keys}}, indices};
  static std::map<int, tbb::task_arena> arenas;
  arenas.try_emplace(threads, threads).first->second.execute([&] { cpu::run(job); });
}

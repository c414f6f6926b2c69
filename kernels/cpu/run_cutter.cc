#include "kernels/cpu/run_cutter.h"

#include <numeric>
#include <random>

#include "kernels/core/key_codec.h"

namespace sortwire::cpu {
namespace {

uint64_t sum(std::span<const uint64_t> positions) { return std::reduce(positions.begin(), positions.end()); }

}  // namespace

void RunCutter::add_column(KeyOrder order, const std::byte* keys) {
  with_bits(width_of(order.type), [&]<typename Bits>(Bits) {
    codes_.emplace_back([codec = KeyCodec<Bits>(order), bits = reinterpret_cast<const Bits*>(keys)](
                            uint64_t position) { return codec.encode(bits[position]); });
  });
}

bool RunCutter::comes_before(uint64_t position, uint64_t other) const {
  for (const auto& code_at : codes_) {
    if (const uint64_t code = code_at(position), other_code = code_at(other); code != other_code)
      return code < other_code;
  }
  return position < other;
}

std::vector<uint64_t> RunCutter::cut(std::span<const uint64_t> begins, std::span<const uint64_t> ends,
                                     uint64_t count) const {
  std::vector<uint64_t> low(begins.begin(), begins.end());
  std::vector<uint64_t> high(ends.begin(), ends.end());
  std::vector<uint64_t> middle(low.size());
  const uint64_t wanted = sum(low) + count;
  std::mt19937_64 random(count);
  while (sum(low) != wanted && sum(high) != wanted) {
    uint64_t offset = random() % (sum(high) - sum(low));
    size_t pivot_run = 0;
    for (; offset >= high[pivot_run] - low[pivot_run]; ++pivot_run)
      offset -= high[pivot_run] - low[pivot_run];
    const uint64_t pivot = low[pivot_run] + offset;
    for (size_t run = 0; run < low.size(); ++run) {
      middle[run] = low[run];
      for (uint64_t end = high[run]; middle[run] < end;) {
        const uint64_t probe = std::midpoint(middle[run], end - 1);
        comes_before(probe, pivot) ? middle[run] = probe + 1 : end = probe;
      }
    }
    if (sum(middle) >= wanted) {
      high = middle;
    } else {
      low = middle;
      ++low[pivot_run];
    }
  }
  return sum(low) == wanted ? low : high;
}

}  // namespace sortwire::cpu

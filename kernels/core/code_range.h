// Packs codes into as few bits as their range needs. The CPU, the GPU and the CLI all narrow keys by this.
#pragma once

#include <algorithm>
#include <cstdint>

namespace sortwire {

// It is std::bit_width, which device code lacks.
constexpr unsigned count_bits(uint64_t value) {
  unsigned bits = 0;
  for (unsigned step = 32; step > 0; step /= 2) bits += value >> bits >> step != 0 ? step : 0;
  return value == 0 ? 0 : bits + 1;
}

// What some codes have been. All zeros stand for none, and each member only rises, so atomics can add to one.
struct CodeRange {
  uint64_t inverted_least = 0;
  uint64_t most = 0;
  // The bits that some code has set, and that some code has clear.
  uint64_t ones = 0;
  uint64_t zeros = 0;

  constexpr void add(uint64_t code) { add({~code, code, code, ~code}); }
  constexpr void add(const CodeRange& other) {
    *this = {std::max(inverted_least, other.inverted_least), std::max(most, other.most), ones | other.ones,
             zeros | other.zeros};
  }
};

// Numbers a range's codes from 0, in their order. The last bits that they all share are left out.
class CodePacker {
 public:
  constexpr explicit CodePacker(const CodeRange& range) : least_(~range.inverted_least) {
    const uint64_t differences = range.ones & range.zeros;
    if (differences == 0) return;
    shift_ = count_bits(differences & -differences) - 1;
    greatest_ = (*this)(range.most);
  }

  constexpr uint64_t greatest() const { return greatest_; }
  constexpr uint64_t operator()(uint64_t code) const { return (code - least_) >> shift_; }

 private:
  uint64_t least_;
  unsigned shift_ = 0;
  uint64_t greatest_ = 0;
};

}  // namespace sortwire

#include "client/cli/write_tensor.h"

#include <array>
#include <bit>
#include <charconv>
#include <functional>

namespace sortwire::cli {
namespace {

float from_half(uint16_t bits) {
  // As a float's bits, a half's magnitude is too small by the difference of the two exponent biases.
  const uint32_t magnitude = (bits & 0x7fffU) << 13;
  const bool is_finite = (bits & 0x7c00) != 0x7c00;
  const float value =
      is_finite ? std::bit_cast<float>(magnitude) * 0x1p112F : std::bit_cast<float>(magnitude | 0x7f80'0000);
  return bits >> 15 == 0 ? value : -value;
}

template <typename T, typename Convert = std::identity>
void write_numbers(const Tensor& tensor, Output& output, Convert convert = {}) {
  const std::span numbers(reinterpret_cast<const T*>(tensor.data.data()), tensor.data.size() / sizeof(T));
  const uint64_t per_line = tensor.shape.size() > 1 ? tensor.shape.back() : 1;
  std::array<char, 32> text{};
  uint64_t on_line = 0;
  for (const T number : numbers) {
    char* end = std::to_chars(text.data(), text.data() + text.size() - 1, convert(number)).ptr;
    on_line = on_line + 1 == per_line ? 0 : on_line + 1;
    *end++ = on_line == 0 ? '\n' : ' ';
    output.write({text.data(), end});
  }
}

}  // namespace

void write_as_npy(const Tensor& tensor, Output& output) {
  output.write(npy_header(tensor));
  output.write({reinterpret_cast<const char*>(tensor.data.data()), tensor.data.size()});
}

void write_as_text(const Tensor& tensor, Output& output) {
  if (tensor.type == KeyType::kF16) return write_numbers<uint16_t>(tensor, output, from_half);
  if (tensor.type == KeyType::kF32) return write_numbers<float>(tensor, output);
  if (tensor.type == KeyType::kF64) return write_numbers<double>(tensor, output);
  with_bits(width_of(tensor.type), [&]<typename Bits>(Bits) {
    const bool is_signed = traits_of(tensor.type).kind == NumberKind::kSigned;
    is_signed ? write_numbers<std::make_signed_t<Bits>>(tensor, output) : write_numbers<Bits>(tensor, output);
  });
}

}  // namespace sortwire::cli

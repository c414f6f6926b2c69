#include "client/cli/npy/write_tensor.h"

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

}  // namespace

TensorWriter::TensorWriter(const ArrayType& array, bool as_npy, Output& output)
    : type_(array.type),
      as_npy_(as_npy),
      per_line_(array.shape.size() > 1 ? array.shape.back() : 1),
      output_(output) {
  if (as_npy) output.write(format_npy_header(array));
}

template <typename T, typename Convert>
void TensorWriter::write_numbers(std::span<const std::byte> elements, Convert convert) {
  std::array<char, 32> text{};
  for (const T number : std::span(reinterpret_cast<const T*>(elements.data()), elements.size() / sizeof(T))) {
    char* end = std::to_chars(text.data(), text.data() + text.size() - 1, convert(number)).ptr;
    on_line_ = on_line_ + 1 == per_line_ ? 0 : on_line_ + 1;
    *end++ = on_line_ == 0 ? '\n' : ' ';
    output_.write({text.data(), end});
  }
}

void TensorWriter::write(std::span<const std::byte> elements) {
  if (as_npy_) return output_.write({reinterpret_cast<const char*>(elements.data()), elements.size()});
  if (type_ == KeyType::kF16) return write_numbers<uint16_t>(elements, from_half);
  if (type_ == KeyType::kF32) return write_numbers<float>(elements, std::identity());
  if (type_ == KeyType::kF64) return write_numbers<double>(elements, std::identity());
  with_bits(width_of(type_), [&]<typename Bits>(Bits) {
    const bool is_signed = traits_of(type_).kind == NumberKind::kSigned;
    is_signed ? write_numbers<std::make_signed_t<Bits>>(elements, std::identity())
              : write_numbers<Bits>(elements, std::identity());
  });
}

}  // namespace sortwire::cli

// What a key is, and which way it sorts.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sortwire {

// The C API uses the numbers of these three, and the protocol those of KeyType.
enum class KeyType : uint8_t {
  kI8 = 1,
  kU8,
  kI16,
  kU16,
  kI32,
  kU32,
  kI64,
  kU64,
  kF16,
  kBF16,
  kF32,
  kF64,
  kF8E4M3,
  kF8E5M2,
  // Byte strings. The others are numbers, and have KeyTraits.
  kText
};
// A column with no direction takes no part in the order, and is not returned. Only conditions read it.
enum class Direction : uint8_t { kAscending, kDescending, kNone };
enum class NanOrder : uint8_t { kLast, kGreatest };
enum class NullOrder : uint8_t { kLast, kFirst };
enum class IndexType : uint8_t { kU32, kI64 };

enum class NumberKind : uint8_t { kSigned, kUnsigned, kFloat };

struct KeyTraits {
  KeyType type;
  std::string_view name;
  size_t width;
  NumberKind kind;
  // A type with no infinity has those of its greatest number. Greater magnitudes are NaN.
  uint64_t infinity_bits = 0;
  int fraction_bits = 0;
};

inline constexpr std::array<KeyTraits, 14> kKeyTraits = {{
    {KeyType::kI8, "i8", 1, NumberKind::kSigned},
    {KeyType::kU8, "u8", 1, NumberKind::kUnsigned},
    {KeyType::kI16, "i16", 2, NumberKind::kSigned},
    {KeyType::kU16, "u16", 2, NumberKind::kUnsigned},
    {KeyType::kI32, "i32", 4, NumberKind::kSigned},
    {KeyType::kU32, "u32", 4, NumberKind::kUnsigned},
    {KeyType::kI64, "i64", 8, NumberKind::kSigned},
    {KeyType::kU64, "u64", 8, NumberKind::kUnsigned},
    {KeyType::kF16, "f16", 2, NumberKind::kFloat, 0x7c00, 10},
    {KeyType::kBF16, "bf16", 2, NumberKind::kFloat, 0x7f80, 7},
    {KeyType::kF32, "f32", 4, NumberKind::kFloat, 0x7f80'0000, 23},
    {KeyType::kF64, "f64", 8, NumberKind::kFloat, 0x7ff0'0000'0000'0000, 52},
    {KeyType::kF8E4M3, "f8e4m3", 1, NumberKind::kFloat, 0x7e, 3},
    {KeyType::kF8E5M2, "f8e5m2", 1, NumberKind::kFloat, 0x7c, 2},
}};

inline bool is_key_type(int64_t number) { return number >= 1 && number <= static_cast<int>(KeyType::kText); }
inline const KeyTraits& traits_of(KeyType type) { return kKeyTraits.at(static_cast<size_t>(type) - 1); }
inline std::string_view name_of(KeyType type) {
  return type == KeyType::kText ? "text" : traits_of(type).name;
}
inline size_t width_of(KeyType type) { return type == KeyType::kText ? 1 : traits_of(type).width; }
constexpr size_t width_of(IndexType type) { return type == IndexType::kU32 ? 4 : 8; }

constexpr KeyType unsigned_type(size_t width) {
  return width == 1 ? KeyType::kU8 : width == 2 ? KeyType::kU16 : width == 4 ? KeyType::kU32 : KeyType::kU64;
}

struct KeyOrder {
  KeyType type = KeyType::kF32;
  Direction direction = Direction::kAscending;
  NanOrder nans = NanOrder::kLast;
  NullOrder nulls = NullOrder::kLast;
};

// Calls `function` with a zero of the unsigned type that is `width` bytes wide.
template <typename Function>
decltype(auto) with_bits(size_t width, const Function& function) {
  switch (width) {
    case 1: return function(uint8_t{});
    case 2: return function(uint16_t{});
    case 4: return function(uint32_t{});
    default: return function(uint64_t{});
  }
}

}  // namespace sortwire

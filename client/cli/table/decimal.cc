#include "client/cli/table/decimal.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "client/cli/table/key_bytes.h"
#include "client/cli/table/numbers.h"

namespace sortwire::cli {
namespace {

constexpr int kCodeDigits = 16;
constexpr int kRemainderDigits = 9;
constexpr int kGreatestExponent = 500;
constexpr int64_t kInfinity = (2 * kGreatestExponent + 2) * kCodesPerDecade;

constexpr auto kPowersOfTen = [] {
  std::array<uint64_t, 20> powers = {1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

// The number 0.DIGITS times 10^exponent, whose first digit is not 0.
struct Digits {
  uint64_t first = 0;
  uint64_t next = 0;
  int64_t count = 0;
  int64_t exponent = 0;
  bool has_tail = false;

  // Returns where the digits end.
  const char* take(const char* position, const char* end) {
    const char* const begin = position;
    const auto take_until = [&](int64_t limit, uint64_t number) {
      const char* const stop = begin + std::min(limit - count, end - begin);
      for (; position < stop && is_digit(*position); ++position) number = 10 * number + (*position - '0');
      return number;
    };
    first = take_until(std::max<int64_t>(count, kCodeDigits), first);
    next = take_until(std::max<int64_t>(count, kCodeDigits + kRemainderDigits), next);
    for (; position != end && is_digit(*position); ++position) has_tail |= *position != '0';
    count += position - begin;
    return position;
  }

  Point point(bool is_negative) const {
    if (count == 0) return {Form::kDecimal};
    if (std::abs(exponent) > kGreatestExponent) return {Form::kOutOfRange};
    const auto padded = [&](uint64_t digits, int64_t room, int64_t before) {
      return static_cast<int64_t>(digits * kPowersOfTen[room - std::clamp<int64_t>(count - before, 0, room)]);
    };
    const int64_t code = (exponent + kGreatestExponent + 1) * kCodesPerDecade +
                         padded(first, kCodeDigits, 0) - kCodesPerDecade / 9;
    const auto remainder = static_cast<int32_t>(padded(next, kRemainderDigits, kCodeDigits));
    const int sign = is_negative ? -1 : 1;
    return {has_tail ? Form::kLongDecimal : Form::kDecimal, sign * code, sign * remainder};
  }
};

std::optional<Point> parse_infinity_or_nan(std::string_view text) {
  double real = 0;
  if (parse_whole(text, real) != std::errc()) return std::nullopt;
  return std::isnan(real) ? Point() : Point{Form::kDecimal, real < 0 ? -kInfinity : kInfinity};
}

std::optional<int64_t> parse_exponent(std::string_view text) {
  if (text.empty()) return 0;
  if (lower_case(text[0]) != 'e') return std::nullopt;
  const bool is_negative = text.substr(1).starts_with('-');
  uint32_t exponent = UINT32_MAX;
  text.remove_prefix(is_negative || text.substr(1).starts_with('+') ? 2 : 1);
  if (parse_whole(text, exponent) == std::errc::invalid_argument) return std::nullopt;
  return is_negative ? -int64_t{exponent} : exponent;
}

}  // namespace

std::optional<Point> parse_decimal(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  const char* const begin = text.data() + (is_negative ? 1 : 0);
  const char* const end = text.data() + text.size();
  const auto skip_zeros = [end](const char* position) {
    while (position != end && *position == '0') ++position;
    return position;
  };
  Digits digits;
  const char* position = digits.take(skip_zeros(begin), end);
  digits.exponent = digits.count;
  const bool has_point = position != end && *position == '.';
  if (has_point) {
    const char* const significant = digits.count == 0 ? skip_zeros(position + 1) : position + 1;
    digits.exponent -= significant - position - 1;
    position = digits.take(significant, end);
  }
  if (position - begin == (has_point ? 1 : 0)) return parse_infinity_or_nan(text);
  if (position == end && !has_point) {
    const auto magnitude = static_cast<int64_t>(digits.first);
    if (digits.count <= kCodeDigits) return Point{Form::kInteger, is_negative ? -magnitude : magnitude};
    if (int64_t integer = 0; parse_whole(text, integer) == std::errc()) return Point{Form::kInteger, integer};
  }
  const std::optional<int64_t> exponent = parse_exponent({position, end});
  if (!exponent) return std::nullopt;
  digits.exponent += *exponent;
  return digits.point(is_negative);
}

Point decimal_of(int64_t integer) {
  const uint64_t magnitude = integer < 0 ? -static_cast<uint64_t>(integer) : integer;
  const int64_t count = std::ranges::upper_bound(kPowersOfTen, magnitude) - kPowersOfTen.begin();
  if (count <= kCodeDigits) return Digits{magnitude, 0, count, count}.point(integer < 0);
  const uint64_t excess = kPowersOfTen[count - kCodeDigits];
  return Digits{magnitude / excess, magnitude % excess, count, count}.point(integer < 0);
}

void append_tail(Point number, std::string_view text, std::string& key) {
  const size_t begin = key.size();
  if (number.form == Form::kLongDecimal) {
    std::string digits;
    std::ranges::copy_if(text.substr(0, text.find_first_of("eE")), std::back_inserter(digits), is_digit);
    const size_t first = digits.find_first_not_of('0') + kCodeDigits + kRemainderDigits;
    key.append(digits, first, digits.find_last_not_of('0') + 1 - first);
  }
  key += '\0';
  if (number.bits < 0) reverse_order(key, begin);
}

std::optional<int64_t> scale_up(int64_t code, int places) {
  if (code == 0) return 0;
  const int64_t exponent = std::abs(code) / kCodesPerDecade - kGreatestExponent - 1;
  const int64_t spare_digits = kCodeDigits - exponent - places;
  if (spare_digits < 0 || spare_digits >= kCodeDigits) return std::nullopt;
  const uint64_t digits = std::abs(code) % kCodesPerDecade + kCodesPerDecade / 9;
  if (digits % kPowersOfTen[spare_digits] != 0) return std::nullopt;
  return (code < 0 ? -1 : 1) * static_cast<int64_t>(digits / kPowersOfTen[spare_digits]);
}

}  // namespace sortwire::cli

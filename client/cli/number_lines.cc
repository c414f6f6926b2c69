#include "client/cli/number_lines.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "client/cli/input.h"

namespace sortwire::cli {
namespace {

using Int128 = __int128;

enum class Form : uint8_t { kSigned, kUnsigned, kFloat };

// kUnsigned is for integers too large for i64.
struct Number {
  Form form;
  uint64_t bits;

  bool is_negative_integer() const { return form == Form::kSigned && static_cast<int64_t>(bits) < 0; }
  Int128 integer() const { return form == Form::kSigned ? Int128{static_cast<int64_t>(bits)} : Int128{bits}; }
};

bool is_line_break(char letter) { return letter == '\n' || letter == '\r'; }

std::string_view line_at(std::string_view text, size_t start) {
  text.remove_prefix(start);
  return {text.begin(), std::ranges::find_if(text, is_line_break)};
}

std::string_view trim(std::string_view text) {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

template <typename T>
std::errc parse_whole(std::string_view text, T& value) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return stop == text.data() + text.size() ? error : std::errc::invalid_argument;
}

Number parse_number(std::string_view cell) {
  const std::string_view text = cell.starts_with('+') && !cell.starts_with("+-") ? cell.substr(1) : cell;
  int64_t integer = 0;
  const std::errc integer_error = parse_whole(text, integer);
  if (integer_error == std::errc()) return {Form::kSigned, static_cast<uint64_t>(integer)};
  if (integer_error == std::errc::result_out_of_range) {
    if (uint64_t large = 0; parse_whole(text, large) == std::errc()) return {Form::kUnsigned, large};
    throw InvalidArgument(quote(cell),
                          " is an integer of more than 64 bits; add \".0\" to have it rounded to a float");
  }
  double real = 0;
  const std::errc error = parse_whole(text, real);
  if (error == std::errc::result_out_of_range)
    throw InvalidArgument(quote(cell), " is outside the range of a 64-bit float");
  if (error != std::errc())
    throw InvalidArgument(quote(cell), " is not a number; expected one on each line, such as -1234.5");
  return {Form::kFloat, std::bit_cast<uint64_t>(real)};
}

}  // namespace

NumberLines::NumberLines(std::string_view contents, const std::string& name) : text_(contents) {
  if (text_.starts_with("\xff\xfe") || text_.starts_with("\xfe\xff")) {
    throw InvalidArgument(name, ": the text is UTF-16; save it as UTF-8, or pipe it through iconv -f UTF-16");
  }
  if (text_.starts_with("\xef\xbb\xbf")) text_.remove_prefix(3);

  std::vector<Form> forms;
  bool has_negative = false;
  for (size_t start = 0, line_number = 1; start < text_.size(); ++line_number) {
    const std::string_view line = line_at(text_, start);
    if (const std::string_view cell = trim(line); !cell.empty()) {
      try {
        const Number number = parse_number(cell);
        forms.push_back(number.form);
        bits_.push_back(number.bits);
        has_negative |= number.is_negative_integer();
      } catch (const InvalidArgument& error) {
        throw InvalidArgument(name, ":", line_number, ": ", error.what());
      }
      starts_.push_back(start);
    }
    const std::string_view rest = text_.substr(start + line.size());
    const std::string_view ending = rest.substr(0, rest.starts_with("\r\n") ? 2 : 1);
    if (line_number == 1 && !ending.empty()) line_ending_ = ending;
    start += line.size() + ending.size();
  }

  const Form widest = forms.empty() ? Form::kSigned : std::ranges::max(forms);
  if (widest == Form::kSigned) return;
  type_ = widest == Form::kUnsigned && !has_negative ? KeyType::kU64 : KeyType::kF64;
  for (size_t row = 0; type_ == KeyType::kF64 && row < size(); ++row) {
    if (forms[row] == Form::kFloat) continue;
    const Int128 integer = Number{forms[row], bits_[row]}.integer();
    const auto nearest = static_cast<double>(integer);
    bits_[row] = std::bit_cast<uint64_t>(nearest);
    if (integer == static_cast<Int128>(nearest)) continue;
    remainders_.resize(size());
    remainders_[row] = static_cast<int16_t>(integer - static_cast<Int128>(nearest));
  }
}

std::vector<Keys> NumberLines::keys(Direction direction) const {
  std::vector<Keys> columns = {{{type_, direction}, std::as_bytes(std::span(bits_))}};
  if (!remainders_.empty()) columns.push_back(Keys::of(remainders_, direction));
  return columns;
}

std::string_view NumberLines::line(uint64_t row) const { return line_at(text_, starts_.at(row)); }

}  // namespace sortwire::cli

#include "client/cli/npy/format.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <regex>
#include <utility>

#include "client/cli/io/quote.h"
#include "kernels/core/sizes.h"

namespace sortwire::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
// NumPy's own limits are 10,000 bytes and 64 dimensions.
constexpr size_t kLongestHeader = 10'000;

struct Header {
  std::string_view text;
  std::string_view data;
};

Header split_header(std::string_view contents) {
  const auto take = [&](size_t count) {
    if (contents.size() < count) throw InvalidArgument("the file is cut short within its .npy header");
    const std::string_view taken = contents.substr(0, count);
    contents.remove_prefix(count);
    return taken;
  };
  take(kMagic.size());
  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3)
    throw InvalidArgument("the .npy version is ", version, "; expected 1, 2 or 3");
  const std::string_view length_bytes = take(version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kLongestHeader)
    throw InvalidArgument("the .npy header has ", length, " bytes; the limit is ", kLongestHeader);
  const std::string_view text = take(length);
  return {text, contents};
}

// The header is a Python dict. `value` is a pattern with one group.
std::string find_value(std::string_view header, const std::string& key, const std::string& value) {
  std::match_results<std::string_view::const_iterator> match;
  if (!std::regex_search(header.begin(), header.end(), match,
                         std::regex("['\"]" + key + R"(['"]\s*:\s*)" + value))) {
    throw InvalidArgument("the .npy header has no usable \"", key, "\": ", quote(header));
  }
  return match[1];
}

// As NumPy spells a type after its byte order: "f4".
std::string numpy_code(const KeyTraits& traits) { return fmt::format("{}{}", traits.name[0], traits.width); }

// Returns whether the elements are big-endian.
bool parse_type(std::string_view header, ArrayType& array) {
  const std::string type = find_value(header, "descr", R"(['"]?(\[[^\]]*\]|[^'"]*))");
  const std::string code = type.substr(std::min(type.find_first_not_of("<>|="), type.size()));
  array.is_bool = code == "b1";
  const auto* found = std::ranges::find(kKeyTraits, array.is_bool ? "u1" : code, numpy_code);
  if (found == kKeyTraits.end() || found->type == KeyType::kBF16 || code == "f1") {
    throw InvalidArgument("its dtype is ", quote(type),
                          "; expected bool, an integer, float16, float32 or float64");
  }
  array.type = found->type;
  return type.starts_with('>');
}

std::vector<uint64_t> parse_shape(std::string_view header) {
  const std::string list = find_value(header, "shape", R"(\(([^)]*)\))");
  std::vector<uint64_t> shape;
  const std::regex entry(R"([^,\sL]+)");  // Python 2 wrote an L after long integers.
  for (std::sregex_iterator match(list.begin(), list.end(), entry), end; match != end; ++match) {
    const std::string digits = match->str();
    const auto [stop, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), shape.emplace_back());
    if (error != std::errc() || stop != digits.data() + digits.size()) {
      throw InvalidArgument("its shape has ", quote(digits), "; expected a count below 2^64");
    }
  }
  return shape;
}

NpyHeader parse(std::string_view start) {
  const auto [text, data] = split_header(start);
  NpyHeader header{.size = start.size() - data.size()};
  ArrayType& array = header.array;
  header.is_big_endian = parse_type(text, array);
  header.is_fortran = find_value(text, "fortran_order", "(True|False)") == "True";
  array.shape = parse_shape(text);
  if (array.shape.empty()) array.shape = {1};
  header.data_bytes = width_of(array.type);
  for (const uint64_t extent : array.shape) header.data_bytes = checked_multiply(header.data_bytes, extent);
  return header;
}

}  // namespace

bool is_npy(std::string_view start) { return start.starts_with(kMagic); }

NpyHeader read_npy_header(std::string_view start, const std::string& name) {
  try {
    if (!is_npy(start)) throw InvalidArgument("the file does not start as a .npy file does");
    return parse(start);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(name, ": ", error.what());
  }
}

void rearrange(const NpyHeader& header, std::span<const std::byte> data, std::byte* target) {
  with_bits(width_of(header.array.type), [&]<typename Bits>(Bits) {
    const uint64_t count = data.size() / sizeof(Bits);
    // In C order, the elements already follow each other as in one long row.
    const std::vector<uint64_t> shape = header.is_fortran ? header.array.shape : std::vector<uint64_t>{count};
    std::vector<uint64_t> strides(shape.size(), 1);
    for (size_t axis = 1; axis < shape.size(); ++axis) strides[axis] = strides[axis - 1] * shape[axis - 1];

    std::vector<uint64_t> position(shape.size());
    for (uint64_t i = 0, source = 0; i < count; ++i) {
      const std::span element = data.subspan(source * sizeof(Bits)).template first<sizeof(Bits)>();
      target = header.is_big_endian ? std::ranges::reverse_copy(element, target).out
                                    : std::ranges::copy(element, target).out;
      for (size_t axis = shape.size(); axis-- > 0;) {
        source += strides[axis];
        if (++position[axis] < shape[axis]) break;
        source -= strides[axis] * std::exchange(position[axis], 0);
      }
    }
  });
}

std::string format_npy_header(const ArrayType& array) {
  const KeyTraits& traits = traits_of(array.type);
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 traits.width == 1 ? '|' : '<', array.is_bool ? "b1" : numpy_code(traits),
                                 fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  // Padded so that the data starts at a multiple of 64 bytes.
  const size_t prefix = kMagic.size() + 4;
  text.resize(round_up(prefix + text.size() + 1, 64) - prefix, ' ');
  text.back() = '\n';
  return concat(kMagic, '\1', '\0', static_cast<char>(text.size() % 256),
                static_cast<char>(text.size() / 256), text);
}

}  // namespace sortwire::cli

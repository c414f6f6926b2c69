// Tells kinds of file apart: by their first bytes to read them, and by their names to write them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/cli/table/value.h"
#include "kernels/core/error.h"

namespace sortwire::cli {

enum class Compression : uint8_t { kGzip, kZstd, kBzip2, kXz };

struct Format {
  std::string_view name;
  std::array<std::string_view, 2> extensions;
  // Its first bytes are one of these, in which ? stands for any.
  std::array<std::string_view, 2> signatures;
  // Without this, it can be neither read nor written.
  std::optional<Compression> compression = {};
  std::string_view python_reader = {};
};

using namespace std::string_view_literals;

inline constexpr size_t kLongestSignature = 10;
inline constexpr auto kFormats = std::to_array<Format>({
    {"gzip", {".gz"}, {"\x1f\x8b\x08"}, Compression::kGzip},
    {"zstd", {".zst", ".zstd"}, {"\x28\xb5\x2f\xfd", "?\x2a\x4d\x18"}, Compression::kZstd},
    {"bzip2", {".bz2"}, {"BZh?1AY&SY", "BZh?\x17rE8P\x90"}, Compression::kBzip2},
    {"xz", {".xz"}, {"\3757zXZ\0"sv}, Compression::kXz},
    {"Parquet", {".parquet", ".pq"}, {"PAR1\x15"}, {}, "pyarrow.parquet.read_table"},
    {"Arrow", {".arrow", ".feather"}, {"ARROW1\0\0"sv}, {}, "pyarrow.feather.read_table"},
    {"an Arrow stream", {".arrows"}, {"\xff\xff\xff\xff"}, {}, "polars.read_ipc_stream"},
    {"ORC", {".orc"}, {"ORC\n\x06", "ORC\n\x07"}, {}, "pyarrow.orc.read_table"},
    {"a zip archive, such as .npz or .xlsx",
     {".npz", ".xlsx"},
     {"PK\x03\x04"},
     {},
     "numpy.load or pandas.read_excel"},
    {"LZ4", {".lz4"}, {"\x04\x22\x4d\x18"}},
    {"an archive", {".zip", ".7z"}, {"7z\xbc\xaf"}},
});

inline bool has_extension(std::string_view path, std::string_view extension) {
  return !extension.empty() &&
         equal_ignoring_case(path.substr(path.size() - std::min(path.size(), extension.size())), extension);
}

// Returns null for text and .npy.
inline const Format* format_named(std::string_view path) {
  const auto* found = std::ranges::find_if(kFormats, [&](const Format& format) {
    return has_extension(path, format.extensions[0]) || has_extension(path, format.extensions[1]);
  });
  return found == kFormats.end() ? nullptr : found;
}

inline const Format* format_starting(std::string_view start) {
  const auto starts_with = [&](std::string_view signature) {
    return !signature.empty() &&
           std::ranges::equal(signature, start.substr(0, signature.size()),
                              [](char wanted, char byte) { return wanted == '?' || wanted == byte; });
  };
  const auto* found = std::ranges::find_if(
      kFormats, [&](const Format& format) { return std::ranges::any_of(format.signatures, starts_with); });
  return found == kFormats.end() ? nullptr : found;
}

// Returns "prices.csv" for "prices.csv.gz".
inline std::string_view without_compression(std::string_view path) {
  const Format* format = format_named(path);
  return format != nullptr && format->compression ? path.substr(0, path.rfind('.')) : path;
}

inline std::string advice_for_python(std::string_view reader) {
  return concat("in Python, read it with ", reader, " and pass the result to sortwire.sort");
}

}  // namespace sortwire::cli

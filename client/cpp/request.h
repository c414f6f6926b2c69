// What a client asks, and what it gets back. Requests are views: the data must outlive the call.
#pragma once

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kernels/core/comparison.h"
#include "kernels/core/grouping.h"
#include "kernels/core/key_type.h"
#include "kernels/cpu/array.h"

namespace sortwire {

// C++20 has no 16-bit floats, so these hold their bits.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <typename T>
concept Key = std::integral<T> || std::same_as<T, float> || std::same_as<T, double> ||
              std::same_as<T, Float16> || std::same_as<T, BFloat16>;

// A std::span, std::vector, std::array or the like, of keys.
template <typename Range>
concept KeyRange = std::ranges::contiguous_range<Range> && Key<std::ranges::range_value_t<Range>>;

template <Key T>
consteval KeyType key_type_of() {
  if (std::same_as<T, BFloat16>) return KeyType::kBF16;
  const NumberKind integer_kind = std::is_signed_v<T> ? NumberKind::kSigned : NumberKind::kUnsigned;
  const NumberKind kind = std::integral<T> ? integer_kind : NumberKind::kFloat;
  for (const KeyTraits& traits : kKeyTraits) {
    if (traits.kind == kind && traits.width == sizeof(T)) return traits.type;
  }
  throw InvalidArgument("no key type is this wide");
}

// Owns strings, laid end to end as a request needs them.
struct Text {
  std::string bytes;
  std::vector<uint64_t> offsets = {0};

  template <std::ranges::input_range Range>
  static Text of(const Range& strings) {
    Text text;
    for (const std::string_view key : strings) text.offsets.push_back(text.bytes.append(key).size());
    return text;
  }
};

struct Keys {
  KeyOrder order;
  std::span<const std::byte> bytes;
  // With KeyType::kText, key i is the bytes from text_offsets[i] to text_offsets[i + 1].
  std::span<const uint64_t> text_offsets = {};
  // Key i is null if bit i % 8 of validity[i / 8] is clear, as in Arrow.
  std::optional<std::span<const uint8_t>> validity = {};

  static Keys of(const Text& text, Direction direction = Direction::kAscending) {
    return {{KeyType::kText, direction}, std::as_bytes(std::span(text.bytes)), text.offsets};
  }

  Keys with_nulls(std::span<const uint8_t> bitmap, NullOrder nulls = NullOrder::kLast) const {
    return {{order.type, order.direction, order.nans, nulls}, bytes, text_offsets, bitmap};
  }

  template <KeyRange Range>
  static Keys of(const Range& keys, Direction direction = Direction::kAscending,
                 NanOrder nans = NanOrder::kLast) {
    return {{key_type_of<std::ranges::range_value_t<Range>>(), direction, nans},
            std::as_bytes(std::span(keys))};
  }
};

// Compares a column with constants, by their exact values. A null meets no condition.
struct Condition {
  // It has an entry for each key. Its direction does not matter.
  Keys column;
  Comparison comparison;
  Constants constants;

  // The column is Keys, or a range of keys. The constants are a number, a string, a range of numbers, or
  // Text.
  template <typename Column, typename T>
  static Condition of(const Column& column, Comparison comparison, const T& constants) {
    if constexpr (KeyRange<Column>) {
      return of(Keys::of(column), comparison, constants);
    } else if constexpr (std::convertible_to<T, std::string_view>) {
      return of(column, comparison, Text::of(std::array{std::string_view(constants)}));
    } else if constexpr (Key<T>) {
      return of(column, comparison, std::array{constants});
    } else {
      const Keys list = Keys::of(constants);
      return {column,
              comparison,
              {list.order.type,
               {list.bytes.begin(), list.bytes.end()},
               {list.text_offsets.begin(), list.text_offsets.end()}}};
    }
  }
};

struct Values {
  uint64_t width = 0;
  std::span<const std::byte> bytes;

  template <std::ranges::contiguous_range Range>
  static Values of(const Range& values) {
    static_assert(std::is_trivially_copyable_v<std::ranges::range_value_t<Range>>);
    return {sizeof(std::ranges::range_value_t<Range>), std::as_bytes(std::span(values))};
  }
};

// By default, all the keys are one row.
struct Rows {
  std::optional<uint64_t> length;
  std::optional<std::span<const uint64_t>> offsets;

  static Rows of_length(uint64_t length) { return {length, std::nullopt}; }
  static Rows ragged(std::span<const uint64_t> offsets) { return {std::nullopt, offsets}; }
};

// Equal rows may say how many of each one's first keys count. The result keeps its size. A slot that a row
// leaves unused has an index of all ones, and zero bytes elsewhere.
using Lengths = std::optional<std::span<const int64_t>>;

// Any job that the contract allows. With `k` or `row_k` it keeps the first k of each sorted row, so the
// largest keys need Direction::kDescending.
struct Request {
  std::vector<Keys> keys = {};
  std::vector<Values> values = {};
  Rows rows = {};
  std::optional<uint64_t> k = {};
  std::optional<std::span<const uint64_t>> row_k = {};
  bool returns_keys = false;
  // It is absent when indices are not wanted.
  std::optional<IndexType> index_type = {};
  Lengths lengths = {};
  // With `k` or `row_k`, these say how many entries of each sorted row to skip first, and whether the result
  // is sorted, or in the order of the input.
  uint64_t start = 0;
  bool sorted = true;
  // With `k` or `row_k`, only the keys that meet all these count. If too few are left, slots are unused, as
  // with `lengths`.
  std::vector<Condition> where = {};
  // With `k`, the selection applies to each group. Without it, all the keys are group columns, and the
  // returned keys are each group's first.
  Grouping groups = {};
  // With it, the result has each key's rank in place of the indices. Averages are floats of their width.
  std::optional<Ties> ties = {};
};

// Memory of the caller's for a result's arrays, which the Result then has empty. Those with none are
// allocated. A destination may be longer than its array, and must not overlap an input. One for text needs
// room for all the column's bytes, and one for groups room for as many as there could be.
struct Destinations {
  std::vector<std::span<std::byte>> keys = {};
  std::vector<std::span<std::byte>> values = {};
  std::span<std::byte> indices = {};
};

enum class Transport : uint8_t {
  kAuto,    // Whichever is quickest.
  kUnary,   // Plain calls, of up to 4 MiB each way.
  kStream,  // The StreamSort call.
  kRemote,  // A buffer on the server, written and read over several connections.
  kShared,  // Memory that is shared with a server on this machine.
};

constexpr const char* name_of(Transport transport) {
  constexpr std::array kNames = {"auto", "unary", "stream", "remote", "shared"};
  return kNames.at(static_cast<size_t>(transport));
}

// What ran. Times are sums over the job's slabs.
struct Report {
  std::set<std::string> servers = {};
  std::set<Transport> transports = {};
  std::set<std::string> devices = {};
  std::set<std::string> kernels = {};
  std::chrono::nanoseconds queue_time{};
  std::chrono::nanoseconds upload_time{};
  std::chrono::nanoseconds kernel_time{};
  std::chrono::nanoseconds download_time{};
  // Bytes of uploaded input that a GPU had already, and that it has now.
  uint64_t cache_hit_bytes = 0;
  uint64_t cache_held_bytes = 0;

  void add(Report other) {
    servers.merge(other.servers);
    transports.merge(other.transports);
    devices.merge(other.devices);
    kernels.merge(other.kernels);
    queue_time += other.queue_time;
    upload_time += other.upload_time;
    kernel_time += other.kernel_time;
    download_time += other.download_time;
    cache_hit_bytes += other.cache_hit_bytes;
    cache_held_bytes += other.cache_held_bytes;
  }
};

// Read the arrays with as<T>().
struct Result {
  std::vector<Bytes> keys;
  std::vector<Bytes> values;
  Bytes indices;
  // For a top-k of ragged rows, or with row_k, these say where each row's result starts, and where the last
  // ends.
  Array<uint64_t> row_offsets;
  Report report;
  // Each of `keys` has an entry in these, which is empty unless it is text, or has nulls.
  std::vector<Bytes> text_offsets = {};
  std::vector<Bytes> validity = {};
  // With groups, these say where each one starts among the indices, and where the last ends.
  Array<uint64_t> group_offsets = {};

  std::string_view text_at(size_t column, uint64_t i) const {
    const std::span offsets = text_offsets.at(column).as<uint64_t>().subspan(i, 2);
    return {keys.at(column).as<char>().data() + offsets[0], offsets[1] - offsets[0]};
  }
};

}  // namespace sortwire

#include "tests/conformance/oracle.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace sortwire::test {
namespace {

// Holds every 64-bit integer and every double exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

float from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 == 0 ? magnitude : -magnitude;
}

float from_e4m3(uint8_t bits) {
  const int exponent = bits >> 3 & 15;
  const auto fraction = static_cast<float>(bits & 7);
  float magnitude = exponent == 0 ? std::ldexp(fraction, -9) : std::ldexp(8 + fraction, exponent - 10);
  if ((bits & 127) == 127) magnitude = NAN;
  return bits >> 7 == 0 ? magnitude : -magnitude;
}

}  // namespace

Number number_at(KeyType type, const Blob& keys, uint64_t i) {
  const auto read = [&]<typename T>(T) { return reinterpret_cast<const T*>(keys.data())[i]; };
  switch (type) {
    case KeyType::kI8: return read(int8_t{});
    case KeyType::kU8: return read(uint8_t{});
    case KeyType::kI16: return read(int16_t{});
    case KeyType::kU16: return read(uint16_t{});
    case KeyType::kI32: return read(int32_t{});
    case KeyType::kU32: return read(uint32_t{});
    case KeyType::kI64: return read(int64_t{});
    case KeyType::kU64: return read(uint64_t{});
    case KeyType::kF16: return from_half(read(uint16_t{}));
    case KeyType::kBF16: return std::bit_cast<float>(uint32_t{read(uint16_t{})} << 16);
    case KeyType::kF32: return read(float{});
    case KeyType::kF8E5M2: return from_half(read(uint8_t{}) << 8);
    case KeyType::kF8E4M3: return from_e4m3(read(uint8_t{}));
    case KeyType::kF64: return read(double{});
    case KeyType::kText: break;
  }
  return 0;
}

namespace {

std::string_view text_at(const Case& given, size_t column, uint64_t i) {
  if (!given.shape.is_text(column)) return {};
  const std::vector<uint64_t>& offsets = given.text_offsets.at(column);
  return {reinterpret_cast<const char*>(given.columns[column].data()) + offsets[i],
          offsets[i + 1] - offsets[i]};
}

bool is_null(const Case& given, size_t column, uint64_t i) {
  return given.validity.contains(column) && (given.validity.at(column)[i / 8] & 1 << i % 8) == 0;
}

// NaN is kept out of the arithmetic, where the x87 unit is very slow with it.
struct Key {
  Number number;
  std::string_view text;
  bool is_nan;
  bool is_null;
};

bool comes_before(const Key& a, const Key& b, const KeyOrder& order) {
  const bool descending = order.direction == Direction::kDescending;
  if (a.is_null || b.is_null)
    return a.is_null != b.is_null && a.is_null == (order.nulls == NullOrder::kFirst);
  if (order.type == KeyType::kText) return descending ? a.text > b.text : a.text < b.text;
  if (a.is_nan || b.is_nan) {
    const bool nans_first = descending && order.nans == NanOrder::kGreatest;
    return a.is_nan != b.is_nan && a.is_nan == nans_first;
  }
  return descending ? a.number > b.number : a.number < b.number;
}

Key key_at(const Case& given, size_t column, uint64_t i) {
  const Number number = number_at(given.shape.keys[column].type, given.columns[column], i);
  return {number, text_at(given, column, i), std::isnan(number), is_null(given, column, i)};
}

std::vector<Key> keys_of(const Constants& constants) {
  std::vector<Key> keys;
  const std::vector<uint64_t>& offsets = constants.text_offsets;
  for (size_t i = 1; i < offsets.size(); ++i) {
    const auto* text = reinterpret_cast<const char*>(constants.bytes.data());
    keys.push_back({0, {text + offsets[i - 1], text + offsets[i]}, false, false});
  }
  for (size_t i = 0; offsets.empty() && i < constants.bytes.size() / width_of(constants.type); ++i) {
    const Number number = number_at(constants.type, constants.bytes, i);
    keys.push_back({number, {}, std::isnan(number), false});
  }
  return keys;
}

// The constants are in ascending order.
bool meets(const Key& key, Comparison comparison, const std::vector<Key>& constants, KeyType type) {
  using enum Comparison;
  if (key.is_null) return false;
  const auto is_less = [&](const Key& a, const Key& b) { return comes_before(a, b, {type}); };
  if (comparison == kIn || comparison == kNotIn)
    return std::ranges::binary_search(constants, key, is_less) == (comparison == kIn);
  if (key.is_nan || constants[0].is_nan) return comparison == kNotEqual;
  if (is_less(key, constants[0]))
    return comparison == kNotEqual || comparison == kLess || comparison == kLessOrEqual;
  if (is_less(constants[0], key))
    return comparison == kNotEqual || comparison == kGreater || comparison == kGreaterOrEqual;
  return comparison == kEqual || comparison == kLessOrEqual || comparison == kGreaterOrEqual;
}

// It has an entry for each key.
std::vector<bool> find_left_out(const Case& given) {
  std::vector<bool> is_left_out(given.shape.rows.element_count);
  for (const auto& [column, comparison, given_constants] : given.where) {
    const KeyType type = given.shape.keys[column].type;
    std::vector<Key> constants = keys_of(given_constants);
    std::ranges::sort(constants, [&](const Key& a, const Key& b) { return comes_before(a, b, {type}); });
    for (uint64_t i = 0; i < is_left_out.size(); ++i) {
      if (!meets(key_at(given, column, i), comparison, constants, type)) is_left_out[i] = true;
    }
  }
  return is_left_out;
}

std::vector<uint64_t> stable_order(const Case& given, uint64_t begin, uint64_t length) {
  std::vector<KeyOrder> orders = given.shape.keys;
  std::erase_if(orders, [](const KeyOrder& order) { return order.direction == Direction::kNone; });
  std::vector<std::vector<Key>> keys(orders.size());
  for (size_t column = 0; column < orders.size(); ++column) {
    keys[column].reserve(length);
    for (uint64_t i = begin; i < begin + length; ++i) keys[column].push_back(key_at(given, column, i));
  }
  std::vector<uint64_t> order(length);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](uint64_t a, uint64_t b) {
    for (size_t column = 0; column + 1 < orders.size(); ++column) {
      if (comes_before(keys[column][a], keys[column][b], orders[column])) return true;
      if (comes_before(keys[column][b], keys[column][a], orders[column])) return false;
    }
    return comes_before(keys.back()[a], keys.back()[b], orders.back());
  });
  return order;
}

constexpr uint64_t kUnused = UINT64_MAX;

std::vector<uint64_t> slots_of_row(const Case& given, uint64_t row, uint64_t begin, uint64_t length,
                                   const std::vector<bool>& is_left_out) {
  const JobShape& shape = given.shape;
  const uint64_t counted = shape.selection.has_lengths
                               ? std::clamp<int64_t>(given.lengths[row], 0, static_cast<int64_t>(length))
                               : length;
  std::vector<uint64_t> slots = stable_order(given, begin, counted);
  std::erase_if(slots, [&](uint64_t index) { return is_left_out[begin + index]; });
  slots.resize(length, kUnused);
  slots.erase(slots.begin(), slots.begin() + static_cast<ptrdiff_t>(std::min(shape.selection.start, length)));
  slots.resize(std::min<uint64_t>(
      slots.size(), shape.selection.has_row_k ? given.row_k[row] : shape.selection.k.value_or(length)));
  if (shape.selection.is_unsorted) std::ranges::sort(slots);
  return slots;
}

void append(Blob& blob, const void* source, uint64_t bytes) {
  blob.insert(blob.end(), static_cast<const std::byte*>(source),
              static_cast<const std::byte*>(source) + bytes);
}

void append_entry(const Case& given, size_t column, uint64_t position, uint64_t slot, Answer& answer) {
  const JobShape& shape = given.shape;
  Blob& bytes = answer.columns[column];
  if (shape.is_text(column)) {
    const std::string_view text = position == kUnused ? "" : text_at(given, column, position);
    append(bytes, text.data(), text.size());
    answer.of_keys.text_offsets[column].push_back(bytes.size());
  } else if (position == kUnused) {
    bytes.resize(bytes.size() + shape.width(column));
  } else {
    append(bytes, &given.columns[column][position * shape.width(column)], shape.width(column));
  }
  if (!shape.has_nulls(column)) return;
  std::vector<uint8_t>& bitmap = answer.of_keys.validity[column];
  bitmap.resize(slot / 8 + 1);
  if (position != kUnused && !is_null(given, column, position)) bitmap.back() |= 1 << slot % 8;
}

using Group = std::vector<uint64_t>;

// Cuts the sorted indices of a row wherever one of the first so many columns changes.
std::vector<Group> groups_in(const Case& given, uint64_t begin, const std::vector<uint64_t>& order,
                             size_t column_count) {
  std::vector<Group> groups;
  for (const uint64_t index : order) {
    bool is_new = groups.empty();
    for (size_t i = 0; i < column_count && !is_new; ++i)
      is_new = comes_before(key_at(given, i, begin + groups.back()[0]), key_at(given, i, begin + index),
                            given.shape.keys[i]);
    (is_new ? groups.emplace_back() : groups.back()).push_back(index);
  }
  return groups;
}

void append_ranks(const Case& given, uint64_t begin, const std::vector<uint64_t>& slots, Answer& answer) {
  const Ties ties = given.shape.ties.value_or(Ties::kAverage);
  const size_t width = given.shape.index_width();
  answer.indices.resize(answer.indices.size() + slots.size() * width, std::byte{0xff});
  const std::vector order(slots.begin(), std::ranges::find(slots, kUnused));
  uint64_t place = 0;
  for (uint64_t number = 0; const Group& group : groups_in(given, begin, order, given.shape.keys.size())) {
    const uint64_t first = place + 1;
    const uint64_t last = place + group.size();
    const double mean = std::midpoint(static_cast<double>(first), static_cast<double>(last));
    const auto narrow_mean = static_cast<float>(mean);
    for (const uint64_t index : group) {
      const std::array<uint64_t, 5> wholes = {first, last, number + 1, ++place, number};
      const void* rank = width == 4 ? static_cast<const void*>(&narrow_mean) : &mean;
      if (ties != Ties::kAverage) rank = &wholes.at(static_cast<int>(ties) - static_cast<int>(Ties::kMin));
      std::memcpy(&answer.indices[(begin + index) * width], rank, width);
    }
    ++number;
  }
}

// The keys outside the groups are one more, at the end.
std::vector<Group> counted_groups(const Case& given, uint64_t count) {
  std::vector<Group> groups(count + 1);
  for (uint64_t i = 0; i < given.shape.rows.length; ++i) {
    const Key key = key_at(given, 0, i);
    groups[key.is_null || key.number < 0 || key.number >= count ? count : static_cast<uint64_t>(key.number)]
        .push_back(i);
  }
  return groups;
}

void add_counted_groups(const Case& given, uint64_t count, Answer& answer) {
  answer.of_keys.validity.clear();
  uint64_t slot = 0;
  for (const Group& group : counted_groups(given, count)) {
    answer.group_offsets.push_back(slot);
    for (const uint64_t index : group) append(answer.indices, &index, given.shape.index_width());
    slot += group.size();
  }
  for (uint64_t i = 0; i < count && given.shape.returns_keys; ++i)
    append(answer.columns[0], &i, given.shape.width(0));
}

void add_groups(const Case& given, const std::vector<bool>& is_left_out, Answer& answer) {
  const JobShape& shape = given.shape;
  std::vector<uint64_t> order = stable_order(given, 0, shape.rows.length);
  std::erase_if(order, [&](uint64_t index) { return is_left_out[index]; });
  answer.group_offsets = {0};
  for (uint64_t slot = 0; Group & group : groups_in(given, 0, order, shape.groups.columns)) {
    group.erase(group.begin(),
                group.begin() + static_cast<ptrdiff_t>(std::min(shape.selection.start, group.size())));
    group.resize(std::min(group.size(), shape.selection.k.value_or(UINT64_MAX)));
    answer.group_offsets.push_back(answer.group_offsets.back() + group.size());
    for (const uint64_t index : group) append(answer.indices, &index, shape.ties ? 0 : shape.index_width());
    for (const uint64_t index : std::span(group).first(shape.selection.k ? group.size() : 1)) {
      for (size_t column = 0; column < given.columns.size(); ++column) {
        if (shape.returns(column)) append_entry(given, column, index, slot, answer);
      }
      ++slot;
    }
  }
  if (shape.ties) append_ranks(given, 0, order, answer);
}

Answer empty_answer(const Case& given) {
  const JobShape& shape = given.shape;
  Answer answer{.columns = std::vector<Blob>(given.columns.size())};
  for (size_t column = 0; column < shape.keys.size() && shape.returns(column); ++column) {
    if (shape.is_text(column)) answer.of_keys.text_offsets[column] = {0};
    if (shape.has_nulls(column)) answer.of_keys.validity[column] = {};
  }
  return answer;
}

}  // namespace

Answer expected_answer(const Case& given) {
  const JobShape& shape = given.shape;
  Answer answer = empty_answer(given);
  const std::vector<bool> is_left_out = find_left_out(given);
  if (shape.has_groups()) {
    shape.groups.count ? add_counted_groups(given, *shape.groups.count, answer)
                       : add_groups(given, is_left_out, answer);
    return answer;
  }
  answer.result_offsets = {0};
  for (uint64_t row = 0, slot = 0; row < shape.rows.count; ++row) {
    const uint64_t begin = shape.rows.is_ragged ? given.row_offsets[row] : row * shape.rows.length;
    const uint64_t length = shape.rows.is_ragged ? given.row_offsets[row + 1] - begin : shape.rows.length;
    const std::vector<uint64_t> order = slots_of_row(given, row, begin, length, is_left_out);
    if (shape.ties) {
      append_ranks(given, begin, order, answer);
      continue;
    }
    answer.result_offsets.push_back(answer.result_offsets.back() + order.size());
    for (const uint64_t index : order) {
      append(answer.indices, &index, shape.index_width());
      const uint64_t position = index == kUnused ? kUnused : begin + index;
      for (size_t column = 0; column < given.columns.size(); ++column) {
        if (shape.returns(column)) append_entry(given, column, position, slot, answer);
      }
      ++slot;
    }
  }
  if (!shape.has_result_offsets()) answer.result_offsets.clear();
  return answer;
}

}  // namespace sortwire::test

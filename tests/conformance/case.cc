#include "tests/conformance/case.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kernels/core/set_where.h"

namespace sortwire::test {
namespace {

bool one_in(uint64_t chances, Random& random) { return random() % chances == 0; }

// From 0 to `limit`, with every order of magnitude as likely as any other.
uint64_t any_size(uint64_t limit, Random& random) {
  const double exponent =
      std::uniform_real_distribution<>(0, std::log(static_cast<double>(limit) + 2))(random);
  return std::min(limit, static_cast<uint64_t>(std::exp(exponent)) - 1);
}

void draw_rows(Case& drawn, uint64_t max_elements, Random& random) {
  const uint64_t longest = any_size(max_elements, random);
  const uint64_t count =
      one_in(4, random) ? 1 : any_size(max_elements / std::max<uint64_t>(longest, 8), random) + 1;
  if (!one_in(3, random)) {
    drawn.shape.rows = RowShape::equal(longest == 0 ? 0 : std::min(count, max_elements / longest), longest);
    return;
  }
  std::vector<uint64_t> lengths(count * (random() % 4));
  uint64_t room = max_elements;
  for (uint64_t& length : lengths) {
    length = std::min(room, one_in(4, random) ? longest : any_size(longest, random));
    room -= length;
  }
  drawn.set_ragged_rows(lengths);
}

void draw_k(Case& drawn, Random& random) {
  const uint64_t limit = any_size(2 * drawn.shape.rows.length, random);
  drawn.shape.selection.k = one_in(20, random) ? UINT64_MAX : limit;
  if (!one_in(3, random)) return;
  drawn.shape.selection.has_row_k = true;
  drawn.row_k.resize(drawn.shape.rows.count);
  for (uint64_t& k : drawn.row_k) k = random() % (limit + 1);
  drawn.shape.selection.k = drawn.row_k.empty() ? 0 : std::ranges::max(drawn.row_k);
}

void draw_start_and_lengths(Case& drawn, Random& random) {
  JobShape& shape = drawn.shape;
  if (shape.selection.k && one_in(3, random))
    shape.selection.start = one_in(20, random) ? UINT64_MAX : any_size(shape.rows.length, random);
  shape.selection.is_unsorted = shape.selection.k && one_in(3, random);
  if (shape.rows.is_ragged || !one_in(4, random)) return;
  std::vector<int64_t> lengths(shape.rows.count);
  for (int64_t& length : lengths)
    length = static_cast<int64_t>(random() % (shape.rows.length * 5 / 4 + 4)) - 2;
  drawn.set_lengths(std::move(lengths));
}

void draw_nulls(Case& drawn, size_t column, Random& random) {
  const uint64_t chances = 1 + any_size(100, random);
  std::vector<bool> is_null(drawn.shape.rows.element_count);
  std::generate(is_null.begin(), is_null.end(), [&] { return one_in(chances, random); });
  drawn.set_nulls(column, is_null);
  drawn.shape.keys[column].nulls = static_cast<NullOrder>(random() % 2);
}

// Most are keys of the column itself, so that they meet some of the others.
Constants draw_constants(const Case& drawn, size_t column, uint64_t count, Random& random) {
  const uint64_t key_count = drawn.shape.rows.element_count;
  const bool are_foreign = key_count == 0 || one_in(4, random);
  const Blob& keys = drawn.columns[column];
  if (drawn.shape.is_text(column)) {
    std::vector<std::string> texts = make_text(count, random);
    for (size_t i = 0; i < count && !are_foreign; ++i) {
      const uint64_t* offsets = &drawn.text_offsets.at(column)[random() % key_count];
      texts[i].assign(reinterpret_cast<const char*>(keys.data()) + offsets[0], offsets[1] - offsets[0]);
    }
    return constants_of(texts);
  }
  const KeyType type =
      are_foreign ? kKeyTraits.at(random() % kKeyTraits.size()).type : drawn.shape.keys[column].type;
  Constants constants{
      type, make_keys(type, one_in(2, random) ? Pattern::kEdges : Pattern::kRandomBits, count, random)};
  for (size_t i = 0, width = width_of(type); i < count && !are_foreign; ++i)
    std::copy_n(&keys[random() % key_count * width], width, &constants.bytes[i * width]);
  return constants;
}

void draw_where(Case& drawn, bool has_text, Random& random) {
  JobShape& shape = drawn.shape;
  if (!shape.selection.k || one_in(2, random)) return;
  const uint64_t count = shape.rows.element_count;
  for (uint64_t left = 1 + random() % 2; left > 0; --left) {
    size_t column = random() % shape.keys.size();
    if (one_in(2, random)) {
      const KeyType type = kKeyTraits.at(random() % kKeyTraits.size()).type;
      column = drawn.add_tested_column(
          type, make_keys(type, static_cast<Pattern>(random() % kPatternCount), count, random));
      if (has_text && one_in(2, random)) drawn.set_text(column, make_text(count, random));
      if (one_in(4, random)) draw_nulls(drawn, column, random);
    }
    const auto comparison = static_cast<Comparison>(1 + random() % 8);
    const uint64_t constant_count = comparison >= Comparison::kIn ? any_size(600, random) : 1;
    drawn.add_condition({column, comparison, draw_constants(drawn, column, constant_count, random)});
  }
}

Case draw_without_where(uint64_t seed, uint64_t max_elements) {
  Random random(seed);
  Case drawn;
  JobShape& shape = drawn.shape;
  draw_rows(drawn, max_elements, random);
  if (one_in(2, random)) draw_k(drawn, random);

  shape.keys.resize(one_in(4, random) ? 2 + random() % 3 : 1);
  for (KeyOrder& key : shape.keys) {
    key = {kKeyTraits.at(random() % kKeyTraits.size()).type, static_cast<Direction>(random() % 2),
           static_cast<NanOrder>(random() % 2)};
    const auto pattern = static_cast<Pattern>(random() % kPatternCount);
    drawn.columns.push_back(make_keys(key.type, pattern, shape.rows.element_count, random));
  }
  for (uint64_t count = one_in(3, random) ? 1 + random() % 2 : 0; count > 0; --count)
    drawn.add_values(std::array{1, 2, 3, 4, 8, 12, 16, 21}.at(random() % 8), random);
  if (!one_in(3, random)) shape.index_type = static_cast<IndexType>(random() % 2);
  shape.returns_keys = one_in(2, random) || shape.result_width() == 0;
  draw_start_and_lengths(drawn, random);
  for (size_t i = 0; i < shape.keys.size(); ++i) {
    if (one_in(8, random)) draw_nulls(drawn, i, random);
  }
  return drawn;
}

}  // namespace

Case Case::argsort(KeyOrder order, Blob keys, uint64_t rows) {
  Case made;
  made.shape.keys = {order};
  made.shape.rows = RowShape::equal(rows, keys.size() / width_of(order.type) / rows);
  made.shape.index_type = IndexType::kU32;
  made.columns.push_back(std::move(keys));
  return made;
}

Case Case::top_k(KeyType type, Blob keys, uint64_t rows, uint64_t k) {
  Case made = argsort({type, Direction::kDescending}, std::move(keys), rows);
  made.shape.selection.k = k;
  made.shape.returns_keys = true;
  return made;
}

void Case::set_text(size_t column, const std::vector<std::string>& keys) {
  // Offsets need not start at 0, nor end where the text does.
  std::string bytes = "<";
  std::vector<uint64_t>& offsets = text_offsets[column] = {bytes.size()};
  for (const std::string& key : keys) offsets.push_back(bytes.append(key).size());
  columns.at(column) = to_blob(keys.size() % 2 == 0 ? bytes : bytes + ">");
  shape.keys.at(column).type = KeyType::kText;
  shape.extent_of(column).text_bytes = columns[column].size();
}

void Case::set_nulls(size_t column, const std::vector<bool>& is_null) {
  if (is_null.empty()) return;
  std::vector<uint8_t>& bitmap = validity[column];
  bitmap.assign(is_null.size() / 8 + 1, 0xff);
  for (size_t i = 0; i < is_null.size(); ++i) bitmap[i / 8] ^= is_null[i] ? 1 << i % 8 : 0;
  shape.extent_of(column).validity_bytes = bitmap.size();
}

void Case::set_ragged_rows(const std::vector<uint64_t>& row_lengths) {
  row_offsets.assign(row_lengths.size() + 1, 0);
  std::partial_sum(row_lengths.begin(), row_lengths.end(), row_offsets.begin() + 1);
  shape.rows = RowShape::ragged(row_lengths.size(), row_lengths.empty() ? 0 : std::ranges::max(row_lengths),
                                row_offsets.back());
}

void Case::set_lengths(std::vector<int64_t> counted) {
  lengths = std::move(counted);
  shape.selection.has_lengths = true;
}

void Case::add_values(uint64_t width, Random& random) {
  shape.value_widths.push_back(width);
  columns.push_back(make_keys(KeyType::kU8, Pattern::kRandomBits, shape.rows.element_count * width, random));
}

size_t Case::add_tested_column(KeyType type, Blob keys) {
  columns.insert(columns.begin() + std::ssize(shape.keys), std::move(keys));
  shape.keys.push_back({type, Direction::kNone});
  if (!shape.is_plain()) shape.extents.emplace_back();
  return shape.keys.size() - 1;
}

void Case::add_condition(Where::Condition condition) {
  where.push_back(std::move(condition));
  set_where(shape, where);
}

Constants constants_of(const std::vector<std::string>& texts) {
  std::string bytes;
  std::vector<uint64_t> offsets = {0};
  for (const std::string& text : texts) offsets.push_back(bytes.append(text).size());
  return {KeyType::kText, to_blob(bytes), offsets};
}

std::string Case::describe() const {
  std::string text =
      concat(shape.rows.count, shape.rows.is_ragged ? " ragged rows up to " : " rows of ", shape.rows.length);
  for (const KeyOrder& key : shape.keys) {
    text += concat(", ", name_of(key.type), key.direction == Direction::kDescending ? " descending" : "",
                   key.nans == NanOrder::kGreatest ? " with NaNs greatest" : "");
  }
  if (shape.selection.k)
    text += concat(shape.selection.has_row_k ? ", k for each row up to " : ", k = ", *shape.selection.k,
                   " from ", shape.selection.start);
  text += concat(shape.selection.is_unsorted ? ", unsorted" : "",
                 shape.selection.has_lengths ? ", with lengths" : "", ", ", validity.size(), " with nulls");
  for (const auto& [column, comparison, constants] : where)
    text += concat(", comparison ", static_cast<int>(comparison), " of column ", column, " with ",
                   constants.bytes.size(), " bytes of ", name_of(constants.type));
  if (shape.has_groups()) text += concat(", ", shape.groups.columns, " group columns");
  if (shape.groups.count) text += concat(", ", *shape.groups.count, " groups");
  if (shape.ties) text += concat(", ties ", static_cast<int>(*shape.ties));
  return text + concat(", ", shape.value_widths.size(), " value columns, ",
                       shape.returns_keys ? "keys, " : "", "index width ", shape.index_width());
}

Blob make_keys(KeyType type, Pattern pattern, uint64_t count, Random& random) {
  const KeyTraits& traits = traits_of(type);
  const uint64_t sign = uint64_t{1} << (8 * traits.width - 1);
  const uint64_t infinity = traits.infinity_bits;
  const std::array<uint64_t, 6> magnitudes = {0, 1, infinity - 1, infinity, infinity + 1, sign - 1};
  const std::array<uint64_t, 3> few = {random(), random(), random()};
  const uint64_t lowest = traits.kind == NumberKind::kUnsigned ? 0 : sign | infinity;
  // Rising bits give rising keys, as long as they stay positive and finite.
  const double step =
      static_cast<double>(infinity == 0 ? sign - 1 : infinity) / static_cast<double>(count + 1);

  const auto bits_at = [&](uint64_t i) -> uint64_t {
    switch (pattern) {
      case Pattern::kRandomBits: return random();
      case Pattern::kFewDistinct: return few.at(random() % few.size());
      case Pattern::kEdges:
        return magnitudes.at(random() % magnitudes.size()) ^ (one_in(2, random) ? sign : 0);
      case Pattern::kAllEqual: return few[0];
      case Pattern::kRising: return static_cast<uint64_t>(static_cast<double>(i) * step);
      case Pattern::kFalling: return static_cast<uint64_t>(static_cast<double>(count - i) * step);
      case Pattern::kClustered: return few[0] + (random() % 1000 << few[1] % (4 * traits.width));
      case Pattern::kMostlyLowest: return one_in(500, random) ? random() : lowest;
    }
    return 0;
  };
  Blob keys(count * traits.width);
  with_bits(traits.width, [&]<typename Bits>(Bits) {
    for (uint64_t i = 0; i < count; ++i)
      reinterpret_cast<Bits*>(keys.data())[i] = static_cast<Bits>(bits_at(i));
  });
  return keys;
}

Case random_case(uint64_t seed, uint64_t max_elements) {
  Case drawn = draw_without_where(seed, max_elements);
  Random random(~seed);
  draw_where(drawn, false, random);
  return drawn;
}

std::vector<std::string> make_text(uint64_t count, Random& random) {
  const uint64_t longest_tail = any_size(20, random);
  std::vector<std::string> keys;
  const std::string start(any_size(70, random) * (random() % 2), 'p');
  const bool builds_on_others = one_in(2, random);
  while (keys.size() < count) {
    std::string key = builds_on_others && !keys.empty() ? keys[random() % keys.size()] : start;
    if (one_in(4, random) && builds_on_others) key.resize(random() % (key.size() + 1));
    for (uint64_t i = random() % (longest_tail + 1); i > 0; --i)
      key += std::array{'\0', 'a', 'b', '\xff'}.at(random() % 4);
    keys.push_back(std::move(key));
  }
  return keys;
}

Case random_text_case(uint64_t seed, uint64_t max_elements) {
  Case drawn = draw_without_where(seed, max_elements);
  Random random(~seed);
  const size_t certain = random() % drawn.shape.keys.size();
  for (size_t i = 0; i < drawn.shape.keys.size(); ++i) {
    if (i == certain || one_in(2, random))
      drawn.set_text(i, make_text(drawn.shape.rows.element_count, random));
    if (one_in(4, random)) draw_nulls(drawn, i, random);
  }
  draw_where(drawn, true, random);
  return drawn;
}

Case random_case_with_ties(uint64_t seed, uint64_t max_elements, bool has_text) {
  Case drawn = has_text ? random_text_case(seed, max_elements) : random_case(seed, max_elements);
  JobShape& shape = drawn.shape;
  Random random(seed + 1);
  const bool selects = shape.selection.k && shape.order_count() > 1;
  if (selects || one_in(2, random)) {
    shape.rows = RowShape::equal(1, shape.rows.element_count);
    shape.selection.has_row_k = shape.selection.has_lengths = shape.selection.is_unsorted = false;
    drawn.row_offsets.clear();
    drawn.lengths.clear();
    shape.groups.columns = selects ? 1 + random() % (shape.order_count() - 1) : shape.order_count();
  } else {
    shape.ties = static_cast<Ties>(1 + random() % 5);
    shape.index_type = static_cast<IndexType>(random() % 2);
    shape.returns_keys = false;
  }
  if (selects) {
    if (one_in(2, random)) shape.selection = {random() % 5, random() % 3};
    return drawn;
  }
  shape.selection = {.has_lengths = shape.selection.has_lengths};
  const size_t count = shape.order_count();
  const auto is_tested = [&](const auto& entry) { return entry.first >= count; };
  std::erase_if(drawn.text_offsets, is_tested);
  std::erase_if(drawn.validity, is_tested);
  shape.keys.resize(count);
  shape.extents.resize(drawn.text_offsets.empty() && drawn.validity.empty() ? 0 : count);
  drawn.columns.resize(count);
  shape.value_widths.clear();
  shape.where = nullptr;
  drawn.where.clear();
  return drawn;
}

}  // namespace sortwire::test

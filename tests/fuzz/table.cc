// Any bytes are either refused, or are a table whose rows lose nothing and read back the same, and whose keys
// are in one order for the server and for a merge.

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

#include "client/cli/table/table_keys.h"
#include "kernels/core/job.h"

namespace sortwire::cli {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

TableOptions draw_options(FuzzedDataProvider& data) {
  TableOptions options;
  for (int i = data.ConsumeIntegralInRange(0, 2); i > 0; --i) {
    options.keys.push_back(KeyOption::parse(
        data.PickValueInArray({"1", "2", "3:desc", "a", "price", "2,2nr", "1:date", "1:text", "1:duration",
                               "1:size", "2:version", "2n", "1,2", "1.2,2.1bf", "2Vr"})));
  }
  const auto sometimes = [&] { return data.ConsumeIntegralInRange(0, 7) == 7; };
  if (sometimes())
    options.dialect = parse_separator(data.PickValueInArray({",", " ", "tab", "blanks", "none"}));
  if (sometimes()) options.has_header = data.ConsumeBool();
  if (sometimes()) options.has_quotes = data.ConsumeBool();
  if (sometimes()) options.title_lines = data.ConsumeIntegralInRange(0, 3);
  if (sometimes()) options.decimal_mark = Reading::kDecimalComma;
  if (sometimes()) options.date_order = data.PickValueInArray({Reading::kMonthFirst, Reading::kYearFirst});
  if (sometimes()) options.letters = data.PickValueInArray({"n", "g", "h", "V", "M", "fd", "bi"});
  if (sometimes()) options.missing_cells = {"?", "0"};
  if (sometimes()) options.footer_lines = data.ConsumeIntegralInRange(0, 3);
  options.keeps_empty_rows = sometimes();
  return options;
}

void check_rows_read_back(const Block& block, const Layout& layout) {
  std::string reversed;
  for (uint64_t row = block.size(); row-- > 0;) block.append_row(block.start(row), reversed);
  try {
    const Block again(reversed, layout, {});
    require(again.size() == block.size());
    for (uint64_t row = 0; row < block.size(); ++row) {
      for (const size_t column : {0, 1})
        require(again.cell(block.size() - 1 - row, column).text == block.cell(row, column).text);
    }
  } catch (const InvalidArgument&) {
    // A row that begins a cell with a quote and never ends it there can pair up with another's.
    require(reversed.find('"') != std::string::npos);
  }
}

std::strong_ordering compare(const Codes& codes, uint64_t a, uint64_t b) {
  const auto is_null = [&](uint64_t row) {
    return !codes.validity.empty() && !bit_at(codes.validity.data(), row);
  };
  if (is_null(a) || is_null(b)) return is_null(a) <=> is_null(b);
  const auto bytes_of = [&](uint64_t row) {
    std::vector bytes(codes.of_row(row).begin(), codes.of_row(row).end());
    if (codes.order.type != KeyType::kText) std::ranges::reverse(bytes);
    return bytes;
  };
  return codes.order.direction == Direction::kAscending ? bytes_of(a) <=> bytes_of(b)
                                                        : bytes_of(b) <=> bytes_of(a);
}

void check_orders_agree(const Block& block, TableKeys& keys) {
  const std::vector<Codes> codes = keys.codes_of(block);
  keys.settle();
  std::string before;
  for (uint64_t row = 0; row < block.size(); ++row) {
    std::string key;
    keys.append_key(block, row, key);
    auto order = std::strong_ordering::equal;
    for (size_t i = 0; row > 0 && i < codes.size() && std::is_eq(order); ++i)
      order = compare(codes[i], row - 1, row);
    require(row == 0 || order == (before <=> key));
    before = key;
    keys.append_spelling(block, row, key);
  }
}

void read_table(FuzzedDataProvider data) {
  const TableOptions options = draw_options(data);
  const bool reaches_end = !data.ConsumeBool();
  const std::vector<char> bytes = data.ConsumeRemainingBytes<char>();
  const std::string_view text(bytes.data(), bytes.size());
  const Layout layout = *find_layout(text, MoreText::kNone, "table", options);
  const Block block(
      without_footer(text.substr(layout.head.size()), layout.dialect.newline, options.footer_lines), layout,
      {.reaches_end = reaches_end});
  check_rows_read_back(block, layout);
  TableKeys keys(layout, options,
                 [](const KeyOption& key) { return key.direction.value_or(Direction::kAscending); });
  keys.survey(block);
  keys.learn(reaches_end);
  check_orders_agree(block, keys);
  // A file is one table with itself.
  require(layout.keys.empty() || !layout.has_header() ||
          find_later_head(text, MoreText::kNone, "table", options, layout) <= layout.head.size());
}

}  // namespace
}  // namespace sortwire::cli

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  sortwire::cli::read_table(FuzzedDataProvider(data, size));
  return 0;
} catch (const sortwire::InvalidArgument&) {
  return 0;
}

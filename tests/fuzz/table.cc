// Any bytes are either refused, or are a table whose rows lose nothing and read back the same.

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

#include "client/cli/table/codes.h"
#include "client/cli/table/key_reader.h"

namespace sortwire::cli {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

TableOptions draw_options(FuzzedDataProvider& data) {
  TableOptions options;
  for (int i = data.ConsumeIntegralInRange(0, 2); i > 0; --i) {
    options.keys.push_back(KeyOption::parse(data.PickValueInArray(
        {"1", "2", "3:desc", "a", "price", "2,2nr", "1:date", "1:text", "1:duration", "2n"})));
  }
  const auto sometimes = [&] { return data.ConsumeIntegralInRange(0, 7) == 7; };
  if (sometimes())
    options.dialect = parse_separator(data.PickValueInArray({",", " ", "tab", "blanks", "none"}));
  if (sometimes()) options.has_header = data.ConsumeBool();
  if (sometimes()) options.has_quotes = data.ConsumeBool();
  if (sometimes()) options.title_lines = data.ConsumeIntegralInRange(0, 3);
  if (sometimes()) options.decimal_mark = Reading::kDecimalComma;
  if (sometimes()) options.date_order = data.PickValueInArray({Reading::kMonthFirst, Reading::kYearFirst});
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

void read_table(FuzzedDataProvider data) {
  const TableOptions options = draw_options(data);
  const bool reaches_end = !data.ConsumeBool();
  const std::vector<char> bytes = data.ConsumeRemainingBytes<char>();
  const std::string_view text(bytes.data(), bytes.size());
  const Layout layout = *find_layout(text, MoreText::kNone, "table", options);
  const Block block(text.substr(layout.head.size()), layout, {.reaches_end = reaches_end});
  check_rows_read_back(block, layout);
  for (const KeyColumn& key : layout.keys) {
    std::vector<Codes> codes;
    KeyReader(key, layout, options)
        .add_codes(block, key.option.direction.value_or(Direction::kAscending), codes);
    require(block.size() == 0 ||
            std::to_address(codes.at(0).of_row(block.size() - 1).end()) == codes[0].bytes.end());
  }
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

#include "client/cli/table/table_keys.h"

namespace sortwire::cli {

TableKeys::TableKeys(const Layout& layout, const TableOptions& options,
                     std::function<Direction(const KeyOption&)> direction_of)
    : layout_(layout), options_(options), direction_of_(std::move(direction_of)) {
  reset();
}

void TableKeys::reset() {
  readers_.clear();
  for (const KeyColumn& key : layout_.keys)
    readers_.emplace_back(key, direction_of_(key.option), layout_, options_);
}

BlockCodes TableKeys::codes_of(const Block& block) {
  BlockCodes codes;
  for (size_t i = 0; i < readers_.size(); ++i) {
    readers_[i].add_codes(block, codes.columns);
    if (layout_.keys[i].option.makes_groups) codes.group_columns = codes.columns.size();
  }
  return codes;
}

// A key's bytes are copied for the request, and perhaps again for a server. Text and several keys are sorted
// in rounds, whose scratch is larger.
MemoryCost TableKeys::memory_cost() const {
  using Kind = TextOrder::Kind;
  uint64_t widest_cell_copy = 0;
  uint64_t span_copies = 0;
  for (size_t i = 0; i < readers_.size(); ++i) {
    const KeyColumn& key = layout_.keys[i];
    if (key.seems_narrow && readers_[i].type() != ColumnType::kText) continue;
    const uint64_t growth = key.order.kind == Kind::kLocale ? 8 : key.order.kind == Kind::kVersion ? 4 : 1;
    key.span ? span_copies += growth : widest_cell_copy = std::max(widest_cell_copy, growth);
  }
  const uint64_t copies = widest_cell_copy + span_copies;
  return {1 + 2 * copies, (copies == 0 && readers_.size() == 1 ? 40 : 80) + 24 * readers_.size()};
}

}  // namespace sortwire::cli

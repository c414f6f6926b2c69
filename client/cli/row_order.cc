#include "client/cli/row_order.h"

#include <algorithm>

#include "client/cli/table/codes.h"

namespace sortwire::cli {

RowOrder::RowOrder(const Block& block, std::deque<KeyReader>& readers, Workspace& workspace)
    : size_(block.size()), is_wide_(block.size() > UINT32_MAX) {
  if (size_ == 0) return;
  const SortCommand& command = workspace.command;
  std::vector<Codes> codes;
  Request request{.k = command.is_unique ? std::nullopt : command.k,
                  .index_type = is_wide_ ? IndexType::kI64 : IndexType::kU32};
  for (KeyReader& reader : readers) reader.add_codes(block, command.direction_of(reader.option()), codes);
  for (const Codes& column : codes) request.keys.push_back(column.keys());
  if (!command.k) workspace.progress.set_stage("sorting");
  Result result = workspace.client(size_).run(request);
  workspace.report.add(std::move(result.report));
  rows_ = std::move(result.indices);
  if (command.is_unique)
    is_wide_ ? keep_first_of_each_key<uint64_t>(codes) : keep_first_of_each_key<uint32_t>(codes);
  size_ = std::min(size_, command.k.value_or(size_));
}

template <typename Index>
void RowOrder::keep_first_of_each_key(const std::vector<Codes>& keys) {
  const auto have_same_keys = [&](Index a, Index b) {
    return std::ranges::all_of(
        keys, [&](const Codes& column) { return std::ranges::equal(column.of_row(a), column.of_row(b)); });
  };
  auto* const rows = reinterpret_cast<Index*>(rows_.data());
  size_ = std::unique(rows, rows + size_, have_same_keys) - rows;
}

}  // namespace sortwire::cli

#include "client/cli/row_order.h"

#include <algorithm>
#include <cstring>

#include "client/cli/table/codes.h"

namespace sortwire::cli {

RowOrder::RowOrder(const Block& block, std::deque<KeyReader>& readers, Workspace& workspace)
    : size_(block.size()), is_wide_(block.size() > UINT32_MAX) {
  if (size_ == 0) return;
  const SortCommand& command = workspace.command;
  std::vector<Codes> codes;
  Request request{.k = command.is_unique ? std::nullopt : command.k,
                  .index_type = is_wide_ ? IndexType::kI64 : IndexType::kU32};
  for (KeyReader& reader : readers) {
    ValueColumn values = reader.read(block);
    values.unify(false);
    add_codes(values, command.direction_of(reader.option()), codes);
  }
  for (const auto& [order, bytes] : codes) request.keys.push_back({order, bytes});
  if (!command.k) workspace.progress.set_stage("sorting");
  Result result = workspace.client(size_).run(request);
  workspace.report.add(std::move(result.report));
  rows_ = std::move(result.indices);
  if (command.is_unique)
    is_wide_ ? keep_first_of_each_key<uint64_t>(request.keys)
             : keep_first_of_each_key<uint32_t>(request.keys);
  size_ = std::min(size_, command.k.value_or(size_));
}

template <typename Index>
void RowOrder::keep_first_of_each_key(const std::vector<Keys>& keys) {
  const auto have_same_keys = [&](Index a, Index b) {
    return std::ranges::all_of(keys, [&](const Keys& column) {
      const size_t width = width_of(column.order.type);
      return std::memcmp(&column.bytes[a * width], &column.bytes[b * width], width) == 0;
    });
  };
  auto* const rows = reinterpret_cast<Index*>(rows_.data());
  size_ = std::unique(rows, rows + size_, have_same_keys) - rows;
}

}  // namespace sortwire::cli

#include "client/cli/commands/row_order.h"

#include <tbb/parallel_pipeline.h>

#include <algorithm>
#include <set>

#include "client/cli/table/stretches.h"

namespace sortwire::cli {

RowOrder::RowOrder(const Block& block, TableKeys& keys, Workspace& workspace, uint64_t skip)
    : block_(block), size_(block.size()), is_wide_(block.size() > UINT32_MAX) {
  if (size_ == 0) return;
  const SortCommand& command = workspace.command;
  const auto [codes, group_columns] = keys.codes_of(block);
  Request request{.index_type = is_wide_ ? IndexType::kI64 : IndexType::kU32, .groups = {group_columns}};
  if (command.k && !command.is_unique) {
    request.k = *command.k - skip;
    request.start = skip;
  }
  for (const Codes& column : codes) request.keys.push_back(column.keys());
  if (!command.k) workspace.progress.set_stage("sorting");
  rows_ = workspace.sorter.run(request, size_).indices;
  size_ = rows_.size() / (is_wide_ ? sizeof(uint64_t) : sizeof(uint32_t));
  if (!command.is_unique) return;
  is_wide_ ? keep_first_of_each_key<uint64_t>(keys, codes) : keep_first_of_each_key<uint32_t>(keys, codes);
  size_ = std::min(size_, command.k.value_or(size_));
  first_ = std::min(skip, size_);
}

template <typename Index>
void RowOrder::keep_first_of_each_key(const TableKeys& keys, const std::vector<Codes>& codes) {
  enum class Likeness : uint8_t { kNewKey, kNewSpelling, kRepeat };
  auto* const rows = reinterpret_cast<Index*>(rows_.data());
  const auto spelling_of = [&, has_any = keys.have_spellings()](Index row) {
    std::string spelling;
    if (has_any) keys.append_spelling(block_, row, spelling);
    return spelling;
  };
  // Each row is compared with the one before it.
  Array<Likeness> likeness(size_);
  in_stretches(size_, [&](uint64_t begin, uint64_t end) {
    std::string before;
    for (uint64_t i = begin; i < end; ++i) {
      likeness[i] = Likeness::kNewKey;
      if (i == 0 || !std::ranges::all_of(codes, [&](const Codes& column) {
            return std::ranges::equal(column.of_row(rows[i - 1]), column.of_row(rows[i]));
          }))
        continue;
      if (i == begin || likeness[i - 1] == Likeness::kNewKey) before = spelling_of(rows[i - 1]);
      std::string spelling = spelling_of(rows[i]);
      likeness[i] = spelling == before ? Likeness::kRepeat : Likeness::kNewSpelling;
      before = std::move(spelling);
    }
  });
  uint64_t kept = 0;
  std::set<std::string> spellings;
  for (uint64_t i = 0; i < size_; ++i) {
    if (likeness[i] == Likeness::kNewKey) spellings.clear();
    if (likeness[i] == Likeness::kNewSpelling && spellings.empty())
      spellings.insert(spelling_of(rows[kept - 1]));
    if (likeness[i] == Likeness::kNewKey ||
        (likeness[i] == Likeness::kNewSpelling && spellings.insert(spelling_of(rows[i])).second))
      rows[kept++] = rows[i];
  }
  size_ = kept;
}

// Reaching a row at random costs two cache misses, so the cores share that and one writes.
void RowOrder::gather(const std::function<void(uint64_t, std::string&)>& append, const Write& write) const {
  const uint64_t row_bytes = block_.bytes_used() / std::max<uint64_t>(block_.size(), 1) + 2;
  const uint64_t rows_at_once = std::clamp<uint64_t>(256 * kKiB / row_bytes, 1, 4096);
  uint64_t next = 0;
  const auto next_stretch = [&](tbb::flow_control& flow) {
    if (next >= size()) flow.stop();
    return std::exchange(next, next + rows_at_once);
  };
  const auto join = [&](uint64_t begin) {
    const uint64_t end = std::min(begin + rows_at_once, size());
    std::string bytes;
    bytes.reserve((end - begin) * (row_bytes + 32));
    for (uint64_t i = begin; i < end; ++i) {
      block_.fetch_start((*this)[std::min(i + 48, end - 1)]);
      // The search for a row's end reads well past a short one.
      const char* soon = block_.start((*this)[std::min(i + 16, end - 1)]);
      for (const uint64_t ahead : {uint64_t{0}, std::min<uint64_t>(row_bytes / 2 + 32, 64),
                                   std::clamp<uint64_t>(row_bytes + 16, 32, 128)})
        __builtin_prefetch(soon + ahead);
      append((*this)[i], bytes);
    }
    return bytes;
  };
  using tbb::filter_mode;
  tbb::parallel_pipeline(
      16, tbb::make_filter<void, uint64_t>(filter_mode::serial_in_order, next_stretch) &
              tbb::make_filter<uint64_t, std::string>(filter_mode::parallel, join) &
              tbb::make_filter<std::string, void>(filter_mode::serial_in_order,
                                                  [&](const std::string& bytes) { write(bytes); }));
}

}  // namespace sortwire::cli

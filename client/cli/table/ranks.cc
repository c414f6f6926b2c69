#include "client/cli/table/ranks.h"

#include <tbb/concurrent_vector.h>
#include <tbb/parallel_sort.h>

#include <algorithm>
#include <compare>

#include "client/cli/stretches.h"

namespace sortwire::cli {
namespace {

struct Entry {
  // The first bytes past those that all texts share. They settle most comparisons without a trip to the text.
  uint64_t first_bytes;
  std::string_view text;
  uint64_t row;

  std::strong_ordering operator<=>(const Entry& other) const {
    return first_bytes != other.first_bytes ? first_bytes <=> other.first_bytes : text <=> other.text;
  }
};

void set_first_bytes(std::span<Entry> entries) {
  std::string_view shared = entries[0].text;
  for (size_t i = 1; i < entries.size() && !shared.empty(); ++i)
    shared = {shared.begin(), std::ranges::mismatch(shared, entries[i].text).in1};
  in_stretches(entries.size(), [&](uint64_t begin, uint64_t end) {
    for (Entry& entry : entries.subspan(begin, end - begin)) {
      entry.text.remove_prefix(shared.size());
      for (size_t i = 0; i < sizeof(uint64_t); ++i)
        entry.first_bytes =
            entry.first_bytes << 8 | (i < entry.text.size() ? static_cast<uint8_t>(entry.text[i]) : 0);
    }
  });
}

}  // namespace

ValueColumn rank_text(const Block& block, size_t column, bool is_literal) {
  ValueColumn ranks(block.size());
  Array<Entry> all(block.size());
  tbb::concurrent_vector<std::string> unquoted;
  in_stretches(block.size(), [&](uint64_t begin, uint64_t end) {
    for (uint64_t row = begin; row < end; ++row) {
      const Cell cell = block.cell(row, column);
      all[row] = {0, cell.escape != 0 ? *unquoted.push_back(cell.unquoted()) : cell.text, row};
      ranks.bits[row] = 0;
      ranks.forms[row] = (is_literal ? cell.text.empty() : is_missing(cell.text, ColumnType::kText))
                             ? Form::kMissing
                             : Form::kSigned;
    }
  });
  const std::span entries(all.begin(), std::remove_if(all.begin(), all.end(), [&](const Entry& entry) {
                            return ranks.is_missing(entry.row);
                          }));
  if (entries.empty()) return ranks;

  set_first_bytes(entries);
  tbb::parallel_sort(entries.begin(), entries.end());
  for (uint64_t i = 1, rank = 0; i < entries.size(); ++i)
    ranks.bits[entries[i].row] = rank += entries[i - 1] < entries[i] ? 1 : 0;
  return ranks;
}

}  // namespace sortwire::cli

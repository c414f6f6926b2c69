#include <algorithm>
#include <string>

#include "client/cli/stretches.h"
#include "client/cli/table/codes.h"

namespace sortwire::cli {

Codes text_codes(const Block& block, const KeyColumn& key, Direction direction) {
  // Finding a cell costs more than copying it twice, so each stretch first joins its own.
  const uint64_t stretch_count = divide_up(block.size(), kStretchRows);
  std::vector<std::string> stretches(stretch_count);
  Codes codes{.order = {KeyType::kText, direction},
              .bytes = {},
              .text_offsets = Array<uint64_t>(block.size() + 1),
              .validity = std::vector<uint8_t>(divide_up(block.size(), 8))};
  const auto for_each_stretch = [&](const auto& function) {
    tbb::parallel_for(uint64_t{0}, stretch_count, [&](uint64_t i) {
      function(i, i * kStretchRows, std::min(block.size(), (i + 1) * kStretchRows));
    });
  };
  for_each_stretch([&](uint64_t i, uint64_t begin, uint64_t end) {
    for (uint64_t row = begin; row < end; ++row) {
      const Cell cell = block.cell(row, key.index);
      // If the user says that it is text, "NA" is text like any other.
      if (!(key.option.type ? cell.text.empty() : is_missing(cell.text, ColumnType::kText))) {
        cell.escape != 0 ? stretches[i].append(cell.unquoted()) : stretches[i].append(cell.text);
        codes.validity[row / 8] |= 1U << row % 8;
      }
      codes.text_offsets[row + 1] = stretches[i].size();
    }
  });
  std::vector<uint64_t> starts = {0};
  for (const std::string& text : stretches) starts.push_back(starts.back() + text.size());
  codes.bytes = Bytes(starts.back());
  codes.text_offsets[0] = 0;
  for_each_stretch([&](uint64_t i, uint64_t begin, uint64_t end) {
    const std::string text = std::move(stretches[i]);
    std::ranges::copy(std::as_bytes(std::span(text)), codes.bytes.data() + starts[i]);
    for (uint64_t row = begin; row < end; ++row) codes.text_offsets[row + 1] += starts[i];
  });
  return codes;
}

}  // namespace sortwire::cli

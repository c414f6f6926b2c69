#include <algorithm>
#include <string>

#include "client/cli/table/codes.h"
#include "client/cli/table/stretches.h"

namespace sortwire::cli {

Codes text_codes(uint64_t size, Direction direction,
                 const std::function<bool(uint64_t, std::string&)>& append) {
  // Finding a cell costs more than copying it twice, so each stretch first joins its own.
  const uint64_t stretch_count = divide_up(size, kStretchRows);
  std::vector<std::string> stretches(stretch_count);
  Codes codes{.order = {KeyType::kText, direction},
              .bytes = {},
              .text_offsets = Array<uint64_t>(size + 1),
              .validity = std::vector<uint8_t>(divide_up(size, 8))};
  const auto for_each_stretch = [&](const auto& function) {
    tbb::parallel_for(uint64_t{0}, stretch_count, [&](uint64_t i) {
      function(i, i * kStretchRows, std::min(size, (i + 1) * kStretchRows));
    });
  };
  for_each_stretch([&](uint64_t i, uint64_t begin, uint64_t end) {
    for (uint64_t row = begin; row < end; ++row) {
      if (append(row, stretches[i])) codes.validity[row / 8] |= 1U << row % 8;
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

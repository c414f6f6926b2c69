#include "client/cli/table_reading.h"

namespace sortwire::cli {

void TableReading::read_all(const Use& use) {
  if (!keys.are_certain()) files.prepare_to_rewind();
  for (bool is_surveying = !keys.are_certain();; is_surveying = false, files.rewind()) {
    const Pass pass = read_once(use, is_surveying);
    if (pass == Pass::kOneBlock) break;
    const bool has_learned_better = is_surveying && keys.learn_again();
    if (!keys.must_start_again() && !has_learned_better && pass == Pass::kAllFit) break;
  }
  keys.settle();
}

TableReading::Pass TableReading::read_once(const Use& use, bool is_surveying) {
  Pass pass = Pass::kAllFit;
  for (uint64_t index = 0;;) {
    const Block block = files.read_block(keys.memory_cost(), command.memory);
    if (is_surveying) {
      keys.survey(block);
      keys.learn(block.reaches_end());
    }
    if (block.reaches_end() && index == 0) {
      use(block, 0);
      return Pass::kOneBlock;
    }
    try {
      if (pass == Pass::kAllFit && block.size() > 0) use(block, index);
    } catch (const InvalidArgument&) {
      // The rest of the table may show that the cell does fit.
      if (!is_surveying) throw;
      pass = Pass::kMisfit;
    }
    index += block.size();
    files.pass(block);
    if (block.reaches_end()) return pass;
  }
}

}  // namespace sortwire::cli

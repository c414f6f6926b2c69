#include "client/cli/table_reading.h"

namespace sortwire::cli {

void TableReading::read_all(const std::function<void(const Block&, uint64_t)>& use) {
  if (!keys.are_certain()) files.prepare_to_rewind();
  for (bool is_surveying = !keys.are_certain();; is_surveying = false, files.rewind()) {
    bool all_fit = true;
    uint64_t index = 0;
    for (bool is_last = false; !is_last;) {
      const Block block = files.read_block(keys.memory_cost(), command.memory);
      is_last = block.reaches_end();
      if (is_surveying) keys.survey(block);
      if (is_surveying) keys.learn(is_last);
      if (is_last && index == 0) {
        use(block, 0);
        return keys.settle();
      }
      try {
        if (all_fit && block.size() > 0) use(block, index);
      } catch (const InvalidArgument&) {
        if (!is_surveying) throw;
        all_fit = false;
      }
      index += block.size();
      files.pass(block);
    }
    const bool has_learned_better = is_surveying && keys.learn_again();
    if (!keys.must_start_again() && !has_learned_better && all_fit) return keys.settle();
  }
}

}  // namespace sortwire::cli

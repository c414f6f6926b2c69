#include "client/cli/commands/table_reading.h"

#include "client/cli/table/form.h"

namespace sortwire::cli {

TableReading::TableReading(Workspace& workspace)
    : workspace_(workspace),
      files_(
          std::make_unique<TableFiles>(workspace.input, workspace.inputs.count(), workspace.command, layout)),
      keys(layout, workspace.command.table,
           [&command = workspace.command](const KeyOption& key) { return command.direction_of(key); }) {}

void TableReading::read_all(std::optional<uint64_t> memory, const Use& use) {
  const TableOptions& options = workspace_.command.table;
  try {
    return read_until_sure(memory, use);
  } catch (const BadRow& fault) {
    if (layout.form != Layout::Form::kList) throw;
    if (options.letters.empty()) workspace_.note(concat("sorting as plain lines: ", fault.what()));
  }
  take_as_lines(options, layout);
  keys.reset();
  rewind();
  // A merge reads the files again.
  if (workspace_.command.task != Task::kMerge) read_until_sure(memory, use);
}

void TableReading::read_until_sure(std::optional<uint64_t> memory, const Use& use) {
  if (keys.are_certain()) workspace_.inputs.stop_keeping();
  for (bool is_surveying = !keys.are_certain();; is_surveying = false, rewind()) {
    const Pass pass = read_once(memory, use, is_surveying);
    if (pass == Pass::kOneBlock) break;
    const bool has_learned_better = is_surveying && keys.learn_again();
    if (!keys.must_start_again() && !has_learned_better && pass == Pass::kAllFit) break;
  }
  keys.settle();
}

TableReading::Pass TableReading::read_once(std::optional<uint64_t> memory, const Use& use,
                                           bool is_surveying) {
  Pass pass = Pass::kAllFit;
  carried_ = {};
  for (uint64_t index = 0;;) {
    const Rows carried = std::exchange(carried_, {});
    const Block block = memory
                            ? files_->read_block(keys.memory_cost(), *memory)
                            : files_->read_block({.per_row = 8}, std::max(kBlockBytes, carried.text.size()));
    if (is_surveying) {
      keys.survey(block, carried.count);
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
    index += block.size() - carried.count;
    files_->pass(block, carried_.text);
    if (block.reaches_end()) return pass;
  }
}

void TableReading::rewind() {
  workspace_.input.let_go();
  workspace_.input.open(0);
  files_ =
      std::make_unique<TableFiles>(workspace_.input, workspace_.inputs.count(), workspace_.command, layout);
}

}  // namespace sortwire::cli

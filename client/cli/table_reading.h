// A command's files as one table, with its keys.
#pragma once

#include <functional>

#include "client/cli/table_files.h"

namespace sortwire::cli {

inline TableKeys keys_of(const Layout& layout, const SortCommand& command) {
  return {layout, command.table, [&](const KeyOption& key) { return command.direction_of(key); }};
}

class TableReading {
 public:
  using Use = std::function<void(const Block&, uint64_t)>;

  explicit TableReading(Workspace& workspace)
      : command(workspace.command),
        files(workspace.input, command.inputs, command, layout),
        keys(keys_of(layout, command)) {}

  // Calls use(block, the index of its first row) for each block that fits in the command's memory. Keys are
  // read as the first block suggests. If the whole table shows that to be wrong, it starts again from index
  // 0, so that the result is the same however much memory there is.
  void read_all(const Use& use);

  const SortCommand& command;
  Layout layout;
  TableFiles files;
  TableKeys keys;

 private:
  enum class Pass : uint8_t { kOneBlock, kAllFit, kMisfit };

  Pass read_once(const Use& use, bool is_surveying);
};

}  // namespace sortwire::cli

// A command's files as one table, with its keys.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "client/cli/commands/table_files.h"

namespace sortwire::cli {

class TableReading {
 public:
  using Use = std::function<void(const Block&, uint64_t)>;

  explicit TableReading(Workspace& workspace);

  // Calls use(block, the index of its first new row) for each block that can be sorted in so much memory, or
  // with none, for blocks of kBlockBytes. Keys are read as the first block suggests. If the whole table shows
  // that to be wrong, it starts again from index 0, so that the result never depends on the blocks.
  void read_all(std::optional<uint64_t> memory, const Use& use);
  // `use` may call this. The next block then starts with these rows, which must last until it does.
  void carry_over(std::string_view rows, uint64_t count) { carried_ = {rows, count}; }

  const TableFiles& files() const { return *files_; }

  Layout layout;

 private:
  enum class Pass : uint8_t { kOneBlock, kAllFit, kMisfit };

  struct Rows {
    std::string_view text;
    uint64_t count = 0;
  };

  void read_until_sure(std::optional<uint64_t> memory, const Use& use);
  Pass read_once(std::optional<uint64_t> memory, const Use& use, bool is_surveying);
  void rewind();

  Workspace& workspace_;
  std::unique_ptr<TableFiles> files_;
  Rows carried_;

 public:
  TableKeys keys;
};

}  // namespace sortwire::cli

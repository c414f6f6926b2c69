// Tables that should be in order already. -c checks one and -m merges several, and neither needs a server.

#include <sys/resource.h>

#include <deque>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/table_reading.h"
#include "client/cli/commands/table_result.h"
#include "client/cli/io/quote.h"
#include "client/cli/merge/merge.h"

namespace sortwire::cli {
namespace {

class RowEntries {
 public:
  RowEntries(const TableKeys& keys, bool has_spellings) : keys_(keys), has_spellings_(has_spellings) {}

  const Entry& entry() const { return entry_; }

  // Returns whether the row is in order.
  bool go_to(const Block& block, uint64_t row) {
    std::swap(key_, key_before_);
    key_.clear();
    spelling_.clear();
    payload_.clear();
    keys_.append_key(block, row, key_);
    if (has_spellings_) keys_.append_spelling(block, row, spelling_);
    block.append_row(block.start(row), payload_);
    entry_ = {key_, spelling_, payload_};
    return key_ >= key_before_;
  }

 private:
  const TableKeys& keys_;
  bool has_spellings_;
  std::string key_;
  std::string key_before_;
  std::string spelling_;
  std::string payload_;
  Entry entry_;
};

std::string describe_row(const Block& block, uint64_t row) {
  return concat(block.place(block.start(row)), ": ", quote(block.line(row)));
}

class FileCursor {
 public:
  FileCursor(Workspace& workspace, size_t number, TableReading& table)
      : memory_(std::clamp(workspace.command.memory / 8 / workspace.inputs.count(), 4 * kKiB, 4 * kMiB)),
        input_(workspace.inputs, number, std::min(memory_, Input::kUsualReadBytes)),
        files_(input_, 1, workspace.command, table.layout),
        block_(std::make_unique<Block>(files_.read_block(kCost, memory_))),
        entries_(table.keys, workspace.command.is_unique) {}

  const std::string& footer() const { return files_.footer(); }

  const Entry* next() {
    for (; row_ == block_->size(); row_ = 0) {
      if (block_->reaches_end()) return nullptr;
      files_.pass(*block_);
      block_ = std::make_unique<Block>(files_.read_block(kCost, memory_));
    }
    if (!entries_.go_to(*block_, row_))
      throw InvalidArgument(describe_row(*block_, row_), " is out of order; leave out -m to sort the files");
    ++row_;
    return &entries_.entry();
  }

 private:
  static constexpr MemoryCost kCost = {.per_row = sizeof(uint32_t)};

  uint64_t memory_;
  Input input_;
  TableFiles files_;
  std::unique_ptr<Block> block_;
  uint64_t row_ = 0;
  RowEntries entries_;
};

}  // namespace

void check_table(Workspace& workspace) {
  const SortCommand& command = workspace.command;
  TableReading table(workspace);
  std::unique_ptr<RowEntries> entries;
  Repeats repeats;
  std::string fault;
  const auto disorder = [&] { return Disorder(command.task == Task::kCheck ? fault : ""); };
  table.read_all(std::min(command.memory, kBlockBytes), [&](const Block& block, uint64_t first_index) {
    if (first_index == 0) {
      entries = std::make_unique<RowEntries>(table.keys, command.is_unique);
      repeats = {};
      fault.clear();
    }
    table.keys.check(block);
    for (uint64_t row = 0; row < block.size() && fault.empty(); ++row) {
      if (!entries->go_to(block, row))
        fault = describe_row(block, row) + " is out of order";
      else if (command.is_unique && repeats.has_seen(entries->entry()))
        fault = describe_row(block, row) + " repeats a key";
    }
    if (!fault.empty() && table.keys.are_certain()) throw disorder();
  });
  for (const KeyReader& reader : table.keys.readers()) workspace.note(reader.note());
  if (!fault.empty()) throw disorder();
}

void merge_tables(Workspace& workspace) {
  const SortCommand& command = workspace.command;
  // Every file is open at once.
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  // Nothing can be written until all the keys have shown how they are to be read.
  TableReading table(workspace);
  if (!table.keys.are_certain())
    table.read_all(std::min(command.memory, kBlockBytes),
                   [&](const Block& block, uint64_t /*first_index*/) { table.keys.check(block); });
  workspace.inputs.stop_keeping();
  std::deque<FileCursor> cursors;
  for (size_t i = 0; i < workspace.inputs.count(); ++i) cursors.emplace_back(workspace, i, table);

  TableResult result(workspace, table.layout, table.keys);
  result.begin(0);
  Repeats repeats;
  merge(cursors, [&](const Entry& entry) {
    if (!command.is_unique || !repeats.has_seen(entry)) result.write(entry.payload);
  });
  std::string footer;
  for (const FileCursor& cursor : cursors) footer += cursor.footer();
  result.end(footer);
}

}  // namespace sortwire::cli

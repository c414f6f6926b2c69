// Tables that should be in order already. -c checks one and -m merges several, and neither needs a server.

#include <sys/resource.h>

#include <deque>

#include "client/cli/commands.h"
#include "client/cli/io/quote.h"
#include "client/cli/merge/merge.h"
#include "client/cli/table_reading.h"
#include "client/cli/table_result.h"

namespace sortwire::cli {
namespace {

// Makes the entries of one row after another.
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
  FileCursor(TableFiles& files, TableKeys& keys, const SortCommand& command)
      : files_(files),
        keys_(keys),
        memory_(std::clamp(command.memory / 4 / command.inputs.size(), 16 * kKiB, 4 * kMiB)),
        block_(std::make_unique<Block>(files.read_block({}, memory_))),
        entries_(keys, command.is_unique) {}

  const Block& block() const { return *block_; }

  const Entry* next() {
    while (row_ == block_->size()) {
      if (block_->reaches_end()) return nullptr;
      read_on();
    }
    if (!entries_.go_to(*block_, row_))
      throw InvalidArgument(describe_row(*block_, row_), " is out of order; leave out -m to sort the files");
    ++row_;
    return &entries_.entry();
  }

 private:
  void read_on() {
    files_.pass(*block_);
    block_ = std::make_unique<Block>(files_.read_block({}, memory_));
    row_ = 0;
    keys_.survey(*block_);
    keys_.learn(false);
    keys_.check(*block_);
    if (keys_.must_start_again())
      throw InvalidArgument(block_->place(block_->start(0)),
                            ": the keys after this line cast doubt on how those before it were read; leave "
                            "out -m, or add --date-order or --decimal");
    keys_.settle();
  }

  TableFiles& files_;
  TableKeys& keys_;
  uint64_t memory_;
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
  table.read_all([&](const Block& block, uint64_t first_index) {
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
    if (!fault.empty() && table.keys.are_certain()) throw Disorder(fault);
  });
  for (const KeyReader& reader : table.keys.readers()) workspace.note(reader.note());
  if (!fault.empty()) throw Disorder(fault);
}

void merge_tables(Workspace& workspace) {
  const SortCommand& command = workspace.command;
  // Every file is open at once.
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  Layout layout;
  std::deque<Input> later_inputs;
  std::deque<TableFiles> files;
  for (const std::string& path : command.inputs)
    files.emplace_back(files.empty() ? workspace.input : later_inputs.emplace_back(path, command.encoding),
                       std::span(&path, 1), command, layout);
  TableKeys keys = keys_of(layout, command);
  std::deque<FileCursor> cursors;
  for (TableFiles& file : files) keys.survey(cursors.emplace_back(file, keys, command).block());
  keys.learn(std::ranges::all_of(cursors, &Block::reaches_end, &FileCursor::block));
  do {
    for (const FileCursor& cursor : cursors) keys.check(cursor.block());
  } while (keys.must_start_again());
  keys.settle();

  TableResult result(workspace, layout, keys);
  result.begin(0);
  Repeats repeats;
  merge(cursors, [&](const Entry& entry) {
    if (!command.is_unique || !repeats.has_seen(entry)) result.write(entry.payload);
  });
  std::string footer;
  for (const TableFiles& file : files) footer += file.footer();
  result.end(footer);
}

}  // namespace sortwire::cli

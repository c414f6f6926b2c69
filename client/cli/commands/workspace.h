// What one run of sort, argsort or topk has to work with.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/commands/sorter.h"
#include "client/cli/io/input.h"
#include "client/cli/io/output.h"
#include "client/cli/io/progress.h"
#include "client/cli/table/options.h"

namespace sortwire::cli {

enum class Task : uint8_t { kSort, kMerge, kCheck, kCheckQuietly };
enum class Wanted : uint8_t { kKeys, kIndices };

struct SortCommand {
  Task task = Task::kSort;
  std::vector<std::string> inputs = {"-"};
  std::string output = "-";
  uint64_t memory = 0;
  std::optional<uint64_t> most_threads;
  std::string temporary_folder;
  std::string encoding;
  ServerChoice server;
  // It applies to keys that have none of their own, before -r does.
  Direction direction = Direction::kAscending;
  bool is_reversed = false;
  bool is_unique = false;
  // In a topk, k rows come before the end of the result, and `skip` of those before its start.
  std::optional<uint64_t> k;
  uint64_t skip = 0;
  Wanted wanted = Wanted::kKeys;
  bool is_verbose = false;
  TableOptions table;

  bool writes_npy() const { return without_compression(output).ends_with(".npy"); }
  Direction direction_of(const KeyOption& key = {}) const {
    const bool is_descending =
        !key.makes_groups && (direction == Direction::kDescending) != (is_reversed && key.letters.empty());
    return key.direction.value_or(is_descending ? Direction::kDescending : Direction::kAscending);
  }
};

// This much is read at a time where the rows need not all be sorted, as in a topk.
inline constexpr size_t kBlockBytes = 16 * kMiB;

class Workspace {
 public:
  explicit Workspace(const SortCommand& given)
      : command(given),
        inputs(given.inputs, given.encoding,
               given.k || given.task != Task::kSort ? kMiB : std::max(kMiB, given.memory / 8),
               given.temporary_folder),
        output(given.output) {}

  void begin_writing() {
    command.output == "-" && isatty(STDOUT_FILENO) == 1 ? progress.end() : progress.set_stage("writing");
  }

  // The note goes to standard error once the work is done.
  void note(const std::string& text) {
    if (!text.empty()) notes.push_back(text);
  }

  const SortCommand& command;
  Inputs inputs;
  Input input{inputs, 0};
  Output output;
  Progress progress{input};
  Sorter sorter{command.server};
  std::vector<std::string> notes;
};

}  // namespace sortwire::cli

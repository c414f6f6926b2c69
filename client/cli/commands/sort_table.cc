// A sort takes a table that fits in memory as one block. Of a larger one it sorts each block into a run, and
// then merges the runs. A topk takes block after block, each led by the best rows so far.

#include "client/cli/commands/commands.h"
#include "client/cli/commands/row_order.h"
#include "client/cli/commands/table_reading.h"
#include "client/cli/commands/table_result.h"
#include "client/cli/merge/runs.h"

namespace sortwire::cli {
namespace {

class TableSort {
 public:
  explicit TableSort(Workspace& workspace)
      : workspace_(workspace),
        command_(workspace.command),
        table_(workspace),
        result_(workspace, table_.layout, table_.keys) {}

  void run() {
    command_.k ? select() : sort();
    result_.end(table_.files().footer());
    if (command_.wanted == Wanted::kIndices && !table_.files().first_gap().empty())
      workspace_.note(table_.files().first_gap() +
                      ": indices do not count empty rows such as this; --keep-empty-rows counts them");
  }

 private:
  void sort() {
    table_.read_all(command_.memory, [&](const Block& block, uint64_t first_index) {
      if (first_index == 0) start_afresh();
      const RowOrder order(block, table_.keys, workspace_);
      const auto index_of = [first_index](uint64_t row) { return first_index + row; };
      first_index == 0 && block.reaches_end() ? write(block, order, index_of)
                                              : spill(block, order, first_index);
    });
    if (runs_) merge(*runs_);
  }

  void start_afresh() {
    runs_.reset();
    result_.forget();
    spilled_count_ = 0;
  }

  void spill(const Block& block, const RowOrder& order, uint64_t first_index) {
    Runs& runs = runs_ ? *runs_ : runs_.emplace(command_.temporary_folder, command_.memory);
    result_.survey(block);
    const auto append = [&](uint64_t row, std::string& entries) {
      append_field(entries, [&](std::string& key) { table_.keys.append_key(block, row, key); });
      append_field(entries, [&](std::string& spelling) {
        if (command_.is_unique) table_.keys.append_spelling(block, row, spelling);
      });
      append_field(entries, [&](std::string& payload) {
        result_.append_payload(block, row, first_index + row, payload);
      });
    };
    order.gather(append, [&](std::string_view entries) { runs.write(entries); });
    runs.end_run();
    spilled_count_ += order.size();
  }

  void merge(Runs& runs) {
    workspace_.progress.set_stage("merging");
    const auto for_each_kept = [&](Runs::After after, const auto& visit) {
      Repeats repeats;
      runs.merge(
          [&](const Entry& entry) {
            if (!command_.is_unique || !repeats.has_seen(entry)) visit(entry);
          },
          after);
    };
    if (command_.is_unique && command_.writes_npy()) {
      spilled_count_ = 0;
      for_each_kept(Runs::After::kKeep, [&](const Entry& /*entry*/) { ++spilled_count_; });
    }
    result_.begin(spilled_count_);
    for_each_kept(Runs::After::kDiscard, [&](const Entry& entry) { result_.write(entry.payload); });
  }

  void select() {
    std::vector<uint64_t> kept_indices;
    std::string kept;
    table_.read_all(std::nullopt, [&](const Block& block, uint64_t first_index) {
      if (first_index == 0) kept_indices.clear();
      const auto index_of = [&](uint64_t row) {
        return row < kept_indices.size() ? kept_indices[row] : first_index + row - kept_indices.size();
      };
      // In their order, the kept rows still have their ties in the file's, and come before any later row.
      const RowOrder order(block, table_.keys, workspace_);
      std::vector<uint64_t> indices(order.size());
      kept.clear();
      for (uint64_t i = 0; i < order.size(); ++i) {
        block.append_row(block.start(order[i]), kept);
        indices[i] = index_of(order[i]);
      }
      kept_indices = std::move(indices);
      table_.carry_over(kept, order.size());
    });
    const Block best(kept, table_.layout, {});
    const RowOrder order(best, table_.keys, workspace_, command_.skip);
    write(best, order, [&](uint64_t row) { return kept_indices[row]; });
  }

  void write(const Block& block, const RowOrder& order, const auto& index_of) {
    table_.keys.settle();
    result_.survey(block);
    result_.begin(order.size());
    order.gather([&](uint64_t row,
                     std::string& payloads) { result_.append_payload(block, row, index_of(row), payloads); },
                 [&](std::string_view payloads) { result_.write(payloads); });
  }

  Workspace& workspace_;
  const SortCommand& command_;
  TableReading table_;
  TableResult result_;
  std::optional<Runs> runs_;
  uint64_t spilled_count_ = 0;
};

}  // namespace

void sort_table(Workspace& workspace) { TableSort(workspace).run(); }

}  // namespace sortwire::cli

// A sort takes the whole table as one block. A topk takes block after block, each led by the best rows so
// far.

#include <tbb/parallel_pipeline.h>

#include <algorithm>

#include "client/cli/commands.h"
#include "client/cli/npy/write_tensor.h"
#include "client/cli/row_order.h"

namespace sortwire::cli {
namespace {

// Reaching a row at random costs two cache misses, so the cores share that and one writes.
void write_rows(const Block& block, const RowOrder& order, Output& output) {
  constexpr uint64_t kRowsAtOnce = 4096;
  uint64_t next = 0;
  const auto deal = [&](tbb::flow_control& flow) {
    if (next >= order.size()) flow.stop();
    return std::exchange(next, next + kRowsAtOnce);
  };
  const auto gather = [&](uint64_t begin) {
    std::vector<const char*> starts(std::min(kRowsAtOnce, order.size() - begin));
    for (size_t i = 0; i < starts.size(); ++i) starts[i] = block.start(order[begin + i]);
    std::string text;
    text.reserve(starts.size() * (block.bytes_used() / block.size() + 2));
    for (size_t i = 0; i < starts.size(); ++i) {
      // The search for a row's end reads well past a short one.
      const char* soon = starts[std::min(i + 16, starts.size() - 1)];
      for (const int ahead : {0, 32}) __builtin_prefetch(soon + ahead);
      block.append_row(starts[i], text);
    }
    return text;
  };
  using tbb::filter_mode;
  tbb::parallel_pipeline(
      16, tbb::make_filter<void, uint64_t>(filter_mode::serial_in_order, deal) &
              tbb::make_filter<uint64_t, std::string>(filter_mode::parallel, gather) &
              tbb::make_filter<std::string, void>(filter_mode::serial_in_order,
                                                  [&](const std::string& text) { output.write(text); }));
}

// Only topk has a limit.
constexpr size_t kLongestRow = 64 * kMiB;

Layout read_layout(Input& input, const SortCommand& command) {
  while (true) {
    const bool is_all =
        input.has_ended() || (command.k && input.contents().size() > kLongestRow + kBlockBytes);
    if (std::optional<Layout> layout = find_layout(
            input.contents(), is_all ? MoreText::kNone : MoreText::kToBeHad, input.name(), command.table))
      return std::move(*layout);
    input.extend_to(2 * input.contents().size());
  }
}

class TableSort {
 public:
  explicit TableSort(Workspace& workspace)
      : workspace_(workspace),
        command_(workspace.command),
        input_(workspace.input),
        layout_(read_layout(input_, command_)),
        head_(layout_.head),
        origin_{.file_name = input_.name(), .first_line = 1 + count_lines(head_)},
        skipped_bytes_(head_.size()) {
    for (const KeyColumn& key : layout_.keys) readers_.emplace_back(key, layout_, command_.table);
    if (command_.writes_npy() && command_.wanted == Wanted::kKeys && layout_.width > 1)
      throw InvalidArgument(input_.name(),
                            " has several columns, and a .npy file holds one; write text, or use argsort");
  }

  void run() {
    for (size_t size = command_.k ? kBlockBytes : SIZE_MAX;;) {
      input_.extend_to(size);
      if (!command_.k) workspace_.progress.set_stage("parsing");
      origin_.reaches_end = input_.has_ended();
      const std::string_view text = input_.contents().substr(skipped_bytes_);
      const Block block(text, layout_, origin_);
      RowOrder order(block, readers_, workspace_);
      if (origin_.reaches_end) {
        order.skip(command_.skip);
        return write(block, order);
      }

      if (text.size() - block.bytes_used() > kLongestRow) {
        throw InvalidArgument(block.place(text.data() + block.bytes_used()),
                              ": this row goes on for more than ", format_bytes(kLongestRow),
                              ", which is topk's limit; is a quote not closed?");
      }
      keep(text, block, order);
      size = input_.contents().size() + std::max(kBlockBytes, input_.contents().size());
    }
  }

 private:
  uint64_t count_lines(std::string_view text) const { return count_of(layout_.dialect.newline, text); }

  // From 0, among all the table's rows.
  uint64_t number_of(uint64_t row) const {
    return row < kept_numbers_.size() ? kept_numbers_[row] : rows_seen_ + row - kept_numbers_.size();
  }

  // In their order, the kept rows still have their ties in the file's, and come before any later row.
  void keep(std::string_view text, const Block& block, const RowOrder& order) {
    std::string rows;
    std::vector<uint64_t> numbers(order.size());
    for (uint64_t i = 0; i < order.size(); ++i) {
      block.append_row(block.start(order[i]), rows);
      numbers[i] = number_of(order[i]);
    }
    rows_seen_ += block.size() - kept_numbers_.size();
    kept_numbers_ = std::move(numbers);
    origin_.first_line += count_lines(text.substr(0, block.bytes_used()).substr(origin_.kept_bytes));
    origin_.kept_bytes = rows.size();
    input_.replace_start(std::exchange(skipped_bytes_, 0) + block.bytes_used(), rows);
  }

  void write(const Block& block, const RowOrder& order) {
    workspace_.begin_writing();
    if (command_.wanted == Wanted::kIndices)
      return write_numbers(KeyType::kI64, order, [&](uint64_t row) { return number_of(row); });
    if (command_.writes_npy()) return write_keys(block, order);
    workspace_.output.write(head_);
    write_rows(block, order, workspace_.output);
  }

  void write_keys(const Block& block, const RowOrder& order) {
    const bool are_numbers =
        readers_.empty() || readers_[0].type().value_or(ColumnType::kNumber) == ColumnType::kNumber;
    ValueColumn values = readers_.empty() || !are_numbers ? ValueColumn(0) : readers_[0].read(block);
    values.unify(true);
    if (!values.remainders.empty() || !are_numbers)
      throw InvalidArgument(
          input_.name(),
          ": no NumPy type of number holds all of its keys exactly; write text, or use argsort");
    write_numbers(values.type, order, [&](uint64_t row) { return values.bits[row]; });
  }

  template <typename BitsOf>
  void write_numbers(KeyType type, const RowOrder& order, const BitsOf& bits_of) {
    TensorWriter writer({.type = type, .shape = {order.size()}}, command_.writes_npy(), workspace_.output);
    std::vector<uint64_t> numbers;
    for (uint64_t i = 0; i < order.size(); numbers.clear()) {
      for (; i < order.size() && numbers.size() < 4096; ++i) numbers.push_back(bits_of(order[i]));
      writer.write(std::as_bytes(std::span(numbers)));
    }
  }

  Workspace& workspace_;
  const SortCommand& command_;
  Input& input_;
  const Layout layout_;
  const std::string head_;
  std::deque<KeyReader> readers_;
  Origin origin_;
  size_t skipped_bytes_;
  std::vector<uint64_t> kept_numbers_;
  uint64_t rows_seen_ = 0;
};

}  // namespace

void sort_table(Workspace& workspace) { TableSort(workspace).run(); }

}  // namespace sortwire::cli

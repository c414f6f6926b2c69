#include "client/cli/commands/table_files.h"

#include <algorithm>

#include "client/cli/npy/format.h"
#include "wire/machine_limits.h"

namespace sortwire::cli {

TableFiles::TableFiles(Input& input, size_t file_count, const SortCommand& command, Layout& layout)
    : input_(input),
      file_count_(file_count),
      command_(command),
      layout_(layout),
      longest_row_(std::max(64 * kMiB, command.k ? 0 : command.memory / 4)) {
  begin_file();
  while (layout_.keys.empty() && !has_ended_) extend_to(SIZE_MAX);
}

// Takes the file's head out of the contents.
void TableFiles::begin_file() {
  const size_t head_size = find_head();
  const uint64_t head_lines = count_lines(input_.contents().substr(rows_size_, head_size));
  sources_.push_back({input_.name(), bytes_passed_ + rows_size_ - kept_size_, 1 + head_lines});
  input_.replace(rows_size_, head_size, "");
}

size_t TableFiles::find_head() {
  for (size_t size = 4 * kKiB;; size *= 2) {
    input_.extend_to(rows_size_ + std::min(size, longest_row_ + kMiB));
    const std::string_view start = input_.contents().substr(rows_size_);
    if (is_npy(start))
      throw InvalidArgument(input_.name(), " is a .npy file, which can only be sorted alone");
    const MoreText more =
        input_.has_ended() || start.size() > longest_row_ ? MoreText::kNone : MoreText::kToBeHad;
    if (!layout_.keys.empty()) {
      if (const auto head_size = find_later_head(start, more, input_.name(), command_.table, layout_))
        return *head_size;
    } else if (std::optional<Layout> layout = find_layout(start, more, input_.name(), command_.table)) {
      layout_ = *layout;
      if (layout_.has_header()) layout_.head += ending_for(layout_.head);
      return layout->head.size();
    }
  }
}

// What must follow the text, since more may come from another file.
std::string_view TableFiles::ending_for(std::string_view text) const {
  const bool is_open = !text.empty() && !text.ends_with(layout_.dialect.newline);
  return is_open && command_.inputs.size() > 1 ? layout_.line_ending : "";
}

void TableFiles::end_file() {
  const std::string_view footer = input_.contents().substr(rows_size_);
  footer_.append(footer).append(ending_for(footer));
  input_.replace(rows_size_, footer.size(), ending_for(input_.contents().substr(0, rows_size_)));
  has_ended_ = file_number_ + 1 == file_count_;
  rows_size_ = input_.contents().size();
  if (has_ended_) return;
  input_.open(++file_number_);
  begin_file();
}

// Reads until the rows have this size, or it has gone on to the next file.
void TableFiles::extend_to(size_t size) {
  while (rows_size_ < size && !has_ended_) {
    // What may be the footer is looked through each time, so it must double.
    const size_t footer_size = input_.contents().size() - rows_size_;
    if (footer_size > longest_row_ + kMiB) {
      throw InvalidArgument(input_.name(), ": the lines that --footer-lines would keep take more than ",
                            format_bytes(longest_row_), ", with the blank ones among them");
    }
    input_.extend_to(input_.contents().size() + 1 + std::min(footer_size, longest_row_ + kMiB - footer_size));
    rows_size_ +=
        without_footer(input_.contents().substr(rows_size_), layout_.dialect.newline, layout_.footer_lines)
            .size();
    if (input_.has_ended()) return end_file();
  }
}

Block TableFiles::read_block(MemoryCost cost, uint64_t memory) {
  const size_t step = std::clamp<uint64_t>(memory / (cost.per_byte + cost.per_row), kKiB, 256 * kKiB);
  size_t size = kept_size_;
  const auto grow = [&](size_t more) {
    while (rows_size_ <= size + more && !has_ended_) extend_to(size + more + 1);
    const size_t begin = std::exchange(size, std::min(size + more, rows_size_));
    return input_.contents().substr(begin, size - begin);
  };
  for (uint64_t spent = 0; spent < memory && !(has_ended_ && size == rows_size_);) {
    const std::string_view text = grow(step);
    spent += cost.per_byte * text.size() + cost.per_row * count_lines(text);
    if (size >= kMiB && size - text.size() < kMiB)
      input_.make_room(std::min(memory / cost.per_byte, memory_limit()) + step);
  }
  for (;; grow(size - kept_size_)) {
    Block block(input_.contents().substr(0, size), layout_, origin_of(size));
    if (size - block.bytes_used() > longest_row_) {
      throw InvalidArgument(block.place(input_.contents().data() + block.bytes_used()),
                            ": this row goes on for more than ", format_bytes(longest_row_),
                            command_.k ? ", which is topk's limit" : ", which is the limit with this -S",
                            layout_.form == Layout::Form::kTable ? "; is a quote not closed?" : "");
    }
    if (block.bytes_used() == kept_size_ && !block.reaches_end()) continue;
    find_gap(block);
    return block;
  }
}

void TableFiles::find_gap(const Block& block) {
  const char* const last_row = block.size() == 0 ? nullptr : block.start(block.size() - 1);
  if (!gap_.empty()) {
    has_row_after_gap_ |= last_row >= input_.contents().data() + kept_size_;
  } else if (block.first_gap() != nullptr) {
    gap_ = block.place(block.first_gap());
    has_row_after_gap_ = last_row > block.first_gap();
  }
}

Origin TableFiles::origin_of(size_t size) const {
  Origin origin{{sources_.begin() + static_cast<ptrdiff_t>(source_number_), sources_.end()},
                has_ended_ && size == rows_size_};
  for (Origin::Source& source : origin.sources)
    source.offset = kept_size_ + std::max(source.offset, bytes_passed_) - bytes_passed_;
  origin.sources[0].first_line += lines_passed_in_source_;
  return origin;
}

void TableFiles::pass(const Block& block, std::string_view kept) {
  std::string_view rows = input_.contents().substr(kept_size_, block.bytes_used() - kept_size_);
  bytes_passed_ += rows.size();
  for (; source_number_ + 1 < sources_.size() && sources_[source_number_ + 1].offset <= bytes_passed_;
       lines_passed_in_source_ = 0)
    rows.remove_prefix(rows.size() - (bytes_passed_ - sources_[++source_number_].offset));
  lines_passed_in_source_ += count_lines(rows);
  rows_size_ += kept.size() - block.bytes_used();
  kept_size_ = kept.size();
  input_.replace(0, block.bytes_used(), kept);
  if (block.reaches_end()) input_.let_go();
}

}  // namespace sortwire::cli

#include "client/cli/table_files.h"

#include <algorithm>
#include <filesystem>

#include "client/cli/npy/format.h"
#include "wire/machine_limits.h"

namespace sortwire::cli {

TableFiles::TableFiles(Input& input, std::span<const std::string> paths, const SortCommand& command,
                       Layout& layout)
    : input_(input),
      paths_(paths),
      command_(command),
      layout_(layout),
      longest_row_(std::max(64 * kMiB, command.k ? 0 : command.memory / 4)) {
  begin_file();
  while (layout_.keys.empty() && !has_ended_) extend_to(SIZE_MAX);
}

// Takes the file's head out of the contents.
void TableFiles::begin_file() {
  if (file_number_ == head_sizes_.size()) {
    head_sizes_.push_back(find_head());
    const uint64_t head_lines = count_lines(input_.contents().substr(rows_size_, head_sizes_.back()));
    sources_.push_back({input_.name(), bytes_passed_ + rows_size_ - kept_size_, 1 + head_lines});
  }
  input_.extend_to(rows_size_ + head_sizes_[file_number_]);
  if (input_.contents().size() < rows_size_ + head_sizes_[file_number_])
    throw Error(input_.name(), " has changed since it was first read");
  input_.replace(rows_size_, head_sizes_[file_number_], "");
}

size_t TableFiles::find_head() {
  for (size_t size = 64 * kKiB;; size *= 2) {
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
  has_ended_ = reads_copy_ || file_number_ + 1 == paths_.size();
  rows_size_ = input_.contents().size();
  if (has_ended_) return;
  input_.open(paths_[++file_number_]);
  begin_file();
}

// Until the rows have this size, or it has gone on to the next file.
void TableFiles::extend_to(size_t size) {
  while (rows_size_ < size && !has_ended_) {
    input_.extend_to(input_.contents().size() + 1);
    rows_size_ += without_footer(input_.contents().substr(rows_size_), layout_.dialect.newline,
                                 reads_copy_ ? 0 : layout_.footer_lines)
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
                            "; is a quote not closed?");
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
  if (copies_rows_ && !reads_copy_) (copy_ ? *copy_ : copy_.emplace(command_.temporary_folder)).append(rows);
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

void TableFiles::prepare_to_rewind() {
  copies_rows_ = std::ranges::any_of(paths_, [](const std::string& path) {
    return path == "-" || path.starts_with("/dev/") || !std::filesystem::is_regular_file(path);
  });
}

void TableFiles::rewind() {
  has_ended_ = false;
  bytes_passed_ = source_number_ = lines_passed_in_source_ = 0;
  gap_.clear();
  has_row_after_gap_ = false;
  if (copy_) {
    reads_copy_ = true;
    return input_.open([&copy = *copy_, position = uint64_t{0}](std::span<char> target) mutable {
      const size_t count = copy.read(position, target);
      position += count;
      return count;
    });
  }
  footer_.clear();
  input_.open(paths_[file_number_ = 0]);
  begin_file();
}

}  // namespace sortwire::cli

// A sort takes the whole array at once. A topk takes some rows at a time, or one long row in pieces that are
// each led by its best keys so far.

#include <algorithm>

#include "client/cli/commands.h"
#include "client/cli/npy/format.h"
#include "client/cli/npy/write_tensor.h"
#include "kernels/core/rows.h"

namespace sortwire::cli {
namespace {

void refuse_table_options(const SortCommand& command, const std::string& name) {
  const TableOptions& table = command.table;
  if (table.keys.empty() && !table.dialect && !table.has_header && !table.title_lines && !command.is_unique &&
      command.encoding.empty())
    return;
  throw InvalidArgument(
      name,
      " is a .npy file, which is sorted along its last axis; -k, -t, -u and the flags for headers "
      "and encodings are for text");
}

class ArraySort {
 public:
  explicit ArraySort(Workspace& workspace)
      : workspace_(workspace),
        command_(workspace.command),
        header_(read_npy_header(workspace.input.contents(), workspace.input.name())),
        width_(width_of(header_.array.type)),
        length_(header_.array.shape.back()),
        unread_(header_.data_bytes),
        used_bytes_(header_.size) {}

  void run() {
    const bool goes_in_blocks = command_.k && !header_.is_fortran && unread_ > kBlockBytes;
    if (!goes_in_blocks) return write(sort(take(unread_), length_, command_.skip));
    const uint64_t rows_at_once = kBlockBytes / (length_ * width_);
    while (unread_ > 0)
      write(rows_at_once > 0
                ? sort(take(std::min(unread_, rows_at_once * length_ * width_)), length_, command_.skip)
                : sort_long_row());
  }

 private:
  // The array's next bytes, in C order and little-endian, after `lead`.
  std::span<const std::byte> take(uint64_t size, std::span<const std::byte> lead = {}) {
    Input& input = workspace_.input;
    size_t start = used_bytes_;
    if (unread_ < header_.data_bytes) {
      input.replace_start(used_bytes_, "");
      start = 0;
    }
    used_bytes_ = checked_add(start, size);
    unread_ -= size;
    // After the last piece, this finds out whether the file ends.
    input.extend_to(checked_add(used_bytes_, unread_ == 0 ? 1 : 0));
    if (input.contents().size() < used_bytes_ || (unread_ == 0 && input.contents().size() > used_bytes_)) {
      const std::string fault =
          input.contents().size() > used_bytes_
              ? "goes on past its array"
              : concat("is cut short: it has ", input.bytes_read() - header_.size, " bytes of data");
      throw InvalidArgument(input.name(), ": the file ", fault, ", and its header announces ",
                            header_.data_bytes, " bytes");
    }
    const auto data = std::as_bytes(std::span(input.contents().substr(start, size)));
    if (lead.empty() && !header_.is_fortran && !header_.is_big_endian) return data;
    piece_ = Bytes(lead.size() + size);
    std::ranges::copy(lead, piece_.begin());
    rearrange(header_, data, piece_.data() + lead.size());
    return piece_;
  }

  Result sort(std::span<const std::byte> keys, uint64_t row_length, uint64_t skip) {
    const bool wants_indices = command_.wanted == Wanted::kIndices;
    if (!command_.k) workspace_.progress.set_stage("sorting");
    Result result = workspace_.client(keys.size() / width_)
                        .run({.keys = {{{header_.array.type, command_.direction_of()}, keys}},
                              .rows = Rows::of_length(row_length),
                              .k = command_.k ? std::optional(*command_.k - skip) : std::nullopt,
                              .returns_keys = !wants_indices || row_length != length_,
                              .index_type = wants_indices ? std::optional(IndexType::kI64) : std::nullopt,
                              .start = skip});
    workspace_.report.add(std::move(result.report));
    return result;
  }

  Result sort_long_row() {
    Result best{.keys = std::vector<Bytes>(1)};
    for (uint64_t done = 0; done < length_;) {
      const uint64_t kept = best.keys[0].size() / width_;
      const uint64_t count = std::min(length_ - done, std::max(kBlockBytes / width_ / 2, kept));
      Result next =
          sort(take(count * width_, best.keys[0]), kept + count, done + count == length_ ? command_.skip : 0);
      Array<uint64_t> indices(std::move(next.indices));
      for (uint64_t& index : indices)
        index = index < kept ? best.indices.as<uint64_t>()[index] : done + index - kept;
      best = {.keys = std::move(next.keys), .indices = Bytes(std::move(indices))};
      done += count;
    }
    return best;
  }

  void write(const Result& result) {
    const bool wants_indices = command_.wanted == Wanted::kIndices;
    if (!writer_) {
      workspace_.begin_writing();
      ArrayType sorted =
          wants_indices ? ArrayType{.type = KeyType::kI64, .shape = header_.array.shape} : header_.array;
      sorted.shape.back() =
          count_within(std::min(length_, command_.k.value_or(length_)), command_.skip, length_);
      writer_.emplace(sorted, command_.writes_npy(), workspace_.output);
    }
    writer_->write(wants_indices ? result.indices : result.keys.at(0));
  }

  Workspace& workspace_;
  const SortCommand& command_;
  const NpyHeader header_;
  const uint64_t width_;
  const uint64_t length_;
  uint64_t unread_;
  // Of the input's contents.
  size_t used_bytes_;
  Bytes piece_;
  std::optional<TensorWriter> writer_;
};

}  // namespace

void sort_npy(Workspace& workspace) {
  refuse_table_options(workspace.command, workspace.input.name());
  ArraySort(workspace).run();
}

}  // namespace sortwire::cli

// An array is taken some rows at a time. A row that is too long for that goes in pieces: a sort merges them,
// and a topk leads each with its best keys so far.

#include <algorithm>

#include "client/cli/commands/commands.h"
#include "client/cli/merge/runs.h"
#include "client/cli/npy/format.h"
#include "client/cli/npy/write_tensor.h"
#include "client/cli/table/key_bytes.h"
#include "kernels/core/key_codec.h"
#include "kernels/core/selection.h"
#include "wire/machine_limits.h"

namespace sortwire::cli {
namespace {

void refuse_table_options(const SortCommand& command, const std::string& name) {
  if (command.inputs.size() > 1 || command.task != Task::kSort)
    throw InvalidArgument(name, " is a .npy file, which can only be sorted alone, without -m or -c");
  const TableOptions& table = command.table;
  if (table.keys.empty() && !table.dialect && !table.has_header && !table.title_lines && !command.is_unique &&
      command.encoding.empty() && !has_any(table.letters, "bdfhiMV") && table.missing_cells.empty() &&
      table.footer_lines == 0)
    return;
  throw InvalidArgument(
      name,
      " is a .npy file, which is sorted along its last axis; -k, -t, -u, --group-by and the flags for "
      "layouts, encodings and orders are for text");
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
    // Each key is read, sent, sorted and returned.
    const uint64_t bytes_at_once =
        command_.k ? kBlockBytes : std::max(command_.memory / (6 * width_ + 48), kKiB) * width_;
    if (header_.is_fortran || unread_ <= bytes_at_once)
      return write(sort(take(unread_), length_, command_.skip));
    const uint64_t rows_at_once = bytes_at_once / (length_ * width_);
    while (unread_ > 0) {
      if (rows_at_once > 0) {
        write(sort(take(std::min(unread_, rows_at_once * length_ * width_)), length_, command_.skip));
      } else {
        command_.k ? write(select_from_long_row()) : sort_long_row(bytes_at_once / width_);
      }
    }
  }

 private:
  // Returns the array's next bytes, in C order and little-endian, after `lead`.
  std::span<const std::byte> take(uint64_t size, std::span<const std::byte> lead = {}) {
    Input& input = workspace_.input;
    size_t start = used_bytes_;
    if (unread_ < header_.data_bytes) {
      input.replace(0, used_bytes_, "");
      start = 0;
    }
    used_bytes_ = checked_add(start, size);
    unread_ -= size;
    if (size <= memory_limit()) input.make_room(used_bytes_);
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
    return workspace_.sorter.run({.keys = {{{header_.array.type, command_.direction_of()}, keys}},
                                  .rows = Rows::of_length(row_length),
                                  .k = command_.k ? std::optional(*command_.k - skip) : std::nullopt,
                                  .returns_keys = !wants_indices || row_length != length_,
                                  .index_type = wants_indices ? std::optional(IndexType::kI64) : std::nullopt,
                                  .start = skip},
                                 keys.size() / width_);
  }

  void sort_long_row(uint64_t keys_at_once) {
    Runs runs(command_.temporary_folder, command_.memory);
    for (uint64_t done = 0; done < length_; done += keys_at_once) {
      const uint64_t count = std::min(length_ - done, keys_at_once);
      const Result piece = sort(take(count * width_), count, 0);
      with_bits(width_, [&]<typename Bits>(Bits) {
        spill(piece.keys[0].as<Bits>(), piece.indices.as<uint64_t>(), done, runs);
      });
    }
    runs.merge([&](const Entry& entry) {
      uint64_t aligned = 0;
      const size_t size = entry.payload.copy(reinterpret_cast<char*>(&aligned), sizeof(aligned));
      write(std::as_bytes(std::span(&aligned, 1)).first(size));
    });
  }

  template <typename Bits>
  void spill(std::span<const Bits> keys, std::span<const uint64_t> indices, uint64_t first_index,
             Runs& runs) const {
    const KeyCodec<Bits> codec({header_.array.type, command_.direction_of()});
    std::string entries;
    for (uint64_t i = 0; i < keys.size(); ++i) {
      const uint64_t number = indices.empty() ? keys[i] : first_index + indices[i];
      append_field(entries, [&](std::string& key) { append_integer(codec.encode(keys[i]), key); });
      append_field(entries, [](std::string& /*spelling*/) {});
      append_field(entries, [&](std::string& payload) {
        payload.append(reinterpret_cast<const char*>(&number), indices.empty() ? width_ : sizeof(number));
      });
      if (entries.size() > kMiB || i + 1 == keys.size()) runs.write(std::exchange(entries, {}));
    }
    runs.end_run();
  }

  Result select_from_long_row() {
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
    write(command_.wanted == Wanted::kIndices ? result.indices : result.keys.at(0));
  }

  void write(std::span<const std::byte> elements) {
    const bool wants_indices = command_.wanted == Wanted::kIndices;
    if (!writer_) {
      workspace_.begin_writing();
      ArrayType sorted =
          wants_indices ? ArrayType{.type = KeyType::kI64, .shape = header_.array.shape} : header_.array;
      sorted.shape.back() =
          count_within(std::min(length_, command_.k.value_or(length_)), command_.skip, length_);
      writer_.emplace(sorted, command_.writes_npy(), workspace_.output);
    }
    writer_->write(elements);
  }

  Workspace& workspace_;
  const SortCommand& command_;
  const NpyHeader header_;
  const uint64_t width_;
  const uint64_t length_;
  uint64_t unread_;
  // The input's contents have been taken up to here.
  size_t used_bytes_;
  Bytes piece_;
  std::optional<TensorWriter> writer_;
};

}  // namespace

void sort_npy(Workspace& workspace) {
  refuse_table_options(workspace.command, workspace.input.name());
  workspace.input.extend_to(kMiB);
  ArraySort(workspace).run();
}

}  // namespace sortwire::cli

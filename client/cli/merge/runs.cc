#include "client/cli/merge/runs.h"

#include <algorithm>
#include <cstring>

#include "kernels/core/error.h"
#include "kernels/core/sizes.h"

namespace sortwire::cli {
namespace {

// Less for each run would keep a disk seeking, and more gains nothing.
constexpr uint64_t kLeastRead = 32 * kKiB;
constexpr uint64_t kMostRead = 512 * kKiB;
constexpr uint64_t kLeastDiscarded = 4 * kMiB;

// Returns false if the bytes end first.
inline bool take_field(std::string_view& bytes, std::string_view& field) {
  if (bytes.empty()) return false;
  uint64_t size = static_cast<uint8_t>(bytes[0]);
  bytes.remove_prefix(1);
  if (size == UINT8_MAX) {
    if (bytes.copy(reinterpret_cast<char*>(&size), sizeof(size)) < sizeof(size)) return false;
    bytes.remove_prefix(sizeof(size));
  }
  field = bytes.substr(0, size);
  bytes.remove_prefix(field.size());
  return field.size() == size;
}

class RunCursor {
 public:
  RunCursor(TemporaryFile& file, uint64_t begin, uint64_t end, uint64_t read_bytes, Runs::After after)
      : file_(file),
        position_(begin),
        end_(end),
        read_bytes_(read_bytes),
        discarded_(after == Runs::After::kKeep ? end : begin) {}

  const Entry* next() {
    while (true) {
      std::string_view rest = unread_;
      if (take_field(rest, entry_.key) && take_field(rest, entry_.spelling) &&
          take_field(rest, entry_.payload)) {
        unread_ = rest;
        // The processor does not follow so many runs by itself.
        for (const size_t ahead : {128, 192, 256}) __builtin_prefetch(rest.data() + ahead);
        return &entry_;
      }
      if (position_ == end_) return nullptr;
      read_more();
    }
  }

 private:
  void read_more() {
    const size_t kept = unread_.size();
    if (kept != 0) std::memmove(buffer_.data(), unread_.data(), kept);
    buffer_.resize(kept +
                   std::min(end_ - position_, std::max(read_bytes_ - std::min(read_bytes_, kept), kept)));
    const size_t count = file_.read(position_, std::span(buffer_).subspan(kept));
    if (count == 0) throw Error("a temporary file has been cut short");
    position_ += count;
    if (position_ > discarded_ + kLeastDiscarded) {
      file_.discard(discarded_, position_ - discarded_);
      discarded_ = position_;
    }
    unread_ = {buffer_.data(), kept + count};
  }

  TemporaryFile& file_;
  uint64_t position_;
  const uint64_t end_;
  const uint64_t read_bytes_;
  uint64_t discarded_;
  std::string buffer_;
  std::string_view unread_;
  Entry entry_;
};

}  // namespace

void Runs::merge(const std::function<void(const Entry&)>& visit, After after) {
  // A cursor holds a whole entry, and may have read as much again.
  const size_t most_at_once = std::clamp<size_t>((memory_ / 2 + 16 * kMiB) / (2 * longest_write_ + 1), 2,
                                                 std::max<size_t>(memory_ / 2 / kLeastRead, 16));
  while (ends_.size() > most_at_once) {
    Runs longer(folder_, memory_);
    std::string entries;
    for (size_t first = 0; first < ends_.size(); first += most_at_once) {
      merge_some(
          first, std::min(most_at_once, ends_.size() - first),
          [&](const Entry& entry) {
            for (const std::string_view field : {entry.key, entry.spelling, entry.payload})
              append_field(entries, [&](std::string& bytes) { bytes += field; });
            if (entries.size() > kMostRead) longer.write(std::exchange(entries, {}));
          },
          After::kDiscard);
      longer.write(std::exchange(entries, {}));
      longer.end_run();
    }
    *this = std::move(longer);
  }
  if (!ends_.empty()) merge_some(0, ends_.size(), visit, after);
}

void Runs::merge_some(size_t first, size_t count, const std::function<void(const Entry&)>& visit,
                      After after) {
  std::vector<RunCursor> cursors;
  cursors.reserve(count);
  for (size_t i = first; i < first + count; ++i)
    cursors.emplace_back(file_, i == 0 ? 0 : ends_[i - 1], ends_[i],
                         std::clamp(memory_ / 2 / count, kLeastRead, kMostRead), after);
  cli::merge(cursors, visit);
}

}  // namespace sortwire::cli

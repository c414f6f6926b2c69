// A *run* is a sorted sequence of entries. These wait in one temporary file until they are merged.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "client/cli/io/temporary_file.h"
#include "client/cli/merge/merge.h"

namespace sortwire::cli {

// An entry is stored as three of these: its key, its spelling and its payload. `append` adds the bytes.
template <typename Append>
void append_field(std::string& entries, const Append& append) {
  const size_t begin = entries.size();
  entries += '\0';
  append(entries);
  const uint64_t size = entries.size() - begin - 1;
  entries[begin] = static_cast<char>(std::min<uint64_t>(size, UINT8_MAX));
  if (size >= UINT8_MAX) entries.insert(begin + 1, reinterpret_cast<const char*>(&size), sizeof(size));
}

class Runs {
 public:
  // Merging takes about `memory` bytes at most.
  Runs(const std::string& folder, uint64_t memory) : folder_(folder), memory_(memory), file_(folder) {}

  // It takes whole entries.
  void write(std::string_view entries) {
    longest_write_ = std::max<uint64_t>(longest_write_, entries.size());
    file_.append(entries);
  }
  void end_run() { ends_.push_back(file_.size()); }

  enum class After : uint8_t { kKeep, kDiscard };

  // Runs that are discarded give the disk its room back as they are read.
  void merge(const std::function<void(const Entry&)>& visit, After after = After::kDiscard);

 private:
  void merge_some(size_t first, size_t count, const std::function<void(const Entry&)>& visit, After after);

  std::string folder_;
  uint64_t memory_;
  // No entry is longer.
  uint64_t longest_write_ = 0;
  TemporaryFile file_;
  std::vector<uint64_t> ends_;
};

}  // namespace sortwire::cli

// What a command writes for a table: its rows, their indices, or its one column as an array. For each row
// that is a *payload*, which can be made long before it is written.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/commands/workspace.h"
#include "client/cli/npy/write_tensor.h"
#include "client/cli/table/table_keys.h"

namespace sortwire::cli {

class TableResult {
 public:
  TableResult(Workspace& workspace, const Layout& layout, const TableKeys& keys);

  // An array's type depends on all its numbers, so give this each block before begin().
  void survey(const Block& block);
  void forget() { kinds_ = 0; }
  // Any thread may call it. `index` counts all the table's rows.
  void append_payload(const Block& block, uint64_t row, uint64_t index, std::string& payloads) const;

  // Only a .npy file needs the count.
  void begin(uint64_t count);
  void write(std::string_view payloads);
  void end(std::string_view footer);

 private:
  enum Kind : uint8_t {
    kInteger = 0,
    kNegative = 1,
    kPastInt64 = 2,
    kFloat = 4,
    kInexactAsFloat = 8,
    kTooLarge = 16
  };

  struct Number {
    uint64_t bits = 0;
    uint64_t kinds = 0;
  };

  Number number_at(const Block& block, uint64_t row) const;
  KeyType array_type() const;

  Workspace& workspace_;
  const Layout& layout_;
  const TableKeys& keys_;
  const bool has_indices_;
  const bool has_array_;
  std::atomic<uint64_t> kinds_ = 0;
  KeyType type_ = KeyType::kI64;
  std::optional<TensorWriter> writer_;
  std::vector<uint64_t> numbers_;
};

}  // namespace sortwire::cli

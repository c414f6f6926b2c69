#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "client/cli/commands/workspace.h"
#include "client/cli/table/table_keys.h"

namespace sortwire::cli {

class RowOrder {
 public:
  // A topk may leave out the first `skip` rows, or those of each group.
  RowOrder(const Block& block, TableKeys& keys, Workspace& workspace, uint64_t skip = 0);

  uint64_t size() const { return size_ - first_; }
  uint64_t operator[](uint64_t i) const {
    return is_wide_ ? rows_.as<uint64_t>()[first_ + i] : rows_.as<uint32_t>()[first_ + i];
  }

  // Calls append(row, bytes) for each row on any thread, and write(bytes) for all the bytes in order.
  void gather(const std::function<void(uint64_t, std::string&)>& append, const Write& write) const;

 private:
  template <typename Index>
  void keep_first_of_each_key(const TableKeys& keys, const std::vector<Codes>& codes);

  const Block& block_;
  uint64_t first_ = 0;
  uint64_t size_;
  const bool is_wide_;
  Bytes rows_;
};

}  // namespace sortwire::cli

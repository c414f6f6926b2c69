// The job that `sortwire bench` sends again and again, and its right answer.
#pragma once

#include <cstdint>

#include "client/cpp/client.h"

namespace sortwire::cli {

enum class Operation : uint8_t { kSort, kArgsort, kTopK };

struct LoadShape {
  Operation operation = Operation::kArgsort;
  KeyType type = KeyType::kF32;
  uint64_t rows = 1;
  uint64_t length = 1024;
  uint64_t k = 50;
};

class Load {
 public:
  // Makes random keys. The client finds their order, which is then proved right here: checking an order takes
  // one pass, where sorting would take minutes.
  Load(const LoadShape& shape, const Client& client);

  const Request& request() const { return request_; }
  // Of the request's keys and of the result.
  uint64_t bytes_moved() const;
  bool is_right(const Result& result) const;

 private:
  Bytes keys_;
  Request request_;
  Bytes right_keys_;
  Bytes right_indices_;
};

}  // namespace sortwire::cli

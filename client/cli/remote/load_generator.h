// The job that `sortwire bench` sends again and again, and its right answer.
#pragma once

#include <cstdint>

#include "client/cpp/client.h"

namespace sortwire::cli {

enum class Operation : uint8_t { kSort, kArgsort, kTopK };

// Where the keys are, and for kShared the results too.
enum class Memory : uint8_t { kOrdinary, kShared, kUploaded };

struct LoadShape {
  Operation operation = Operation::kArgsort;
  KeyType type = KeyType::kF32;
  uint64_t rows = 1;
  uint64_t length = 1024;
  uint64_t k = 50;
};

class Load {
 public:
  class Caller {
   public:
    explicit Caller(const Load& load);

    void call() { result_ = load_.client_.run(load_.request_, into_); }
    // Throws if the last call's result is wrong. Leaves nothing of it for the next.
    Report check();

   private:
    const Load& load_;
    ResidentArray<std::byte> shared_;
    Destinations into_;
    Result result_;
  };

  // Makes random keys. The client finds their order, which is then proved right here: checking an order takes
  // one pass, where sorting would take minutes.
  Load(const LoadShape& shape, Memory memory, const Client& client);

  // It counts the request's keys and the result.
  uint64_t bytes_moved() const;

 private:
  void move_keys();

  const Client& client_;
  const Memory memory_;
  Bytes ordinary_keys_;
  ResidentArray<std::byte> shared_keys_;
  ResidentArray<const std::byte> uploaded_keys_;
  Request request_;
  Bytes right_keys_;
  Bytes right_indices_;
};

}  // namespace sortwire::cli

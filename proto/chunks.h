// Cuts arrays into chunks, and puts them together again. Both ends of StreamSort do both.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>

#include "kernels/core/job.h"
#include "sortwire/v1/data.pb.h"

namespace sortwire::wire {

struct ArrayId {
  v1::ArrayKind kind;
  uint32_t column = 0;

  // For a column as a job numbers them.
  static ArrayId of_column(const JobShape& shape, size_t column);

  // As a request spells it: "keys[0]", "row_offsets".
  std::string name() const;
  auto operator<=>(const ArrayId&) const = default;
};

class ChunkWriter {
 public:
  // Arrays are sent in the order that they are added.
  void add(ArrayId id, std::span<const std::byte> bytes);

  bool is_done() const { return unsent_.empty(); }
  void fill_next(v1::Chunk& chunk);

 private:
  std::deque<std::pair<ArrayId, std::span<const std::byte>>> unsent_;
};

// Throws InvalidArgument for chunks that disagree with the header.
class ChunkReader {
 public:
  void expect(ArrayId id, std::span<std::byte> destination);
  void accept(const v1::Chunk& chunk);

  // True also for an array that was never expected.
  bool has_all_of(ArrayId id) const;
  void check_complete() const;

 private:
  struct Progress {
    std::span<std::byte> destination;
    size_t received = 0;
  };

  std::map<ArrayId, Progress> arrays_;
};

}  // namespace sortwire::wire

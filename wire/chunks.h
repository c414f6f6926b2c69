// Cuts arrays into chunks, and puts them together again. Both ends of StreamSort do both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "kernels/core/job_arrays.h"
#include "sortwire/v1/data.pb.h"
#include "wire/payload.h"

namespace sortwire::wire {

// A chunk does not say whether it is of a result.
inline ArrayId array_of(const v1::Chunk& chunk) {
  return {static_cast<ArrayKind>(chunk.array()), chunk.column()};
}

// Sends the arrays that describe rows first, and then the others abreast, so that the first rows are whole
// early.
class ChunkWriter {
 public:
  explicit ChunkWriter(FieldPath path) : path_(path) {}

  void add(const JobArray& array, const std::byte* source);

  // The next message, if any of the first `ready_count` elements are unsent.
  std::optional<grpc::ByteBuffer> next(const Lender& lender, uint64_t ready_count = UINT64_MAX);

 private:
  struct Progress {
    ArrayId id;
    std::span<const std::byte> bytes;
    uint64_t width;
    uint64_t sent = 0;

    uint64_t turn() const { return width == 0 ? 0 : 1 + sent / width; }
  };

  FieldPath path_;
  std::vector<Progress> arrays_;
  // Each array that has bytes left has an entry: how far it has got, and its number.
  std::set<std::pair<uint64_t, size_t>> turns_;
};

// Throws InvalidArgument for chunks that disagree with the header.
class ChunkReader {
 public:
  void expect(const JobArray& array, std::byte* destination);
  void accept(const v1::Chunk& chunk, const Payload& data);

  // It is true also for an array that was never expected.
  bool has_all_of(ArrayId id) const;
  // How many elements have come in every column. It is UINT64_MAX when no column lacks any.
  uint64_t whole_count() const;
  void check_complete() const;

 private:
  struct Progress {
    std::span<std::byte> destination;
    uint64_t width = 0;
    size_t received = 0;

    bool is_complete() const { return received == destination.size(); }
    bool lacks_elements() const { return width != 0 && !is_complete(); }
  };

  std::map<ArrayId, Progress> arrays_;
  // How many elements have come, for each column that lacks some.
  std::multiset<uint64_t> whole_counts_;
};

}  // namespace sortwire::wire

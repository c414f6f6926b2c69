// Cuts arrays into chunks, and puts them together again. Both ends of StreamSort do both.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/job.h"
#include "sortwire/v1/data.pb.h"
#include "wire/payload.h"

namespace sortwire::wire {

struct ArrayId {
  v1::ArrayKind kind;
  uint32_t column = 0;

  // For a column as a job numbers them.
  static ArrayId of_column(const JobShape& shape, size_t column);

  // As a request spells it: "keys[0]", "row_offsets".
  std::string name() const;
  // Bytes for each key. 0 for the arrays that describe rows.
  uint64_t width(const JobShape& shape) const;
  auto operator<=>(const ArrayId&) const = default;
};

inline constexpr ArrayId kRowOffsets{v1::ARRAY_KIND_ROW_OFFSETS};
inline constexpr ArrayId kRowK{v1::ARRAY_KIND_ROW_K};
inline constexpr ArrayId kIndices{v1::ARRAY_KIND_INDICES};

// Sends the arrays that describe rows first, and then the others abreast, so that the first rows are whole
// early.
class ChunkWriter {
 public:
  explicit ChunkWriter(FieldPath path) : path_(path) {}

  void add(ArrayId id, std::span<const std::byte> bytes, uint64_t width);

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
  // Of the arrays that have bytes left: how far each has got, and its number.
  std::set<std::pair<uint64_t, size_t>> turns_;
};

// Throws InvalidArgument for chunks that disagree with the header.
class ChunkReader {
 public:
  void expect(ArrayId id, std::span<std::byte> destination, uint64_t width);
  void accept(const v1::Chunk& chunk, const Payload& data);

  // True also for an array that was never expected.
  bool has_all_of(ArrayId id) const;
  // How many elements have come in every column. UINT64_MAX when no column lacks any.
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

// Writes a job's results, given where in the input each entry is.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/core/job.h"
#include "kernels/cpu/array.h"

namespace sortwire::cpu {

class ResultStore {
 public:
  explicit ResultStore(const HostJob& job);
  static uint64_t bytes_needed(const JobShape& shape);

  // Threads may store different entries at once.
  void store(const Row& row, uint64_t first_rank, std::span<const uint64_t> positions) const;
  // Writes text and bitmaps, whose entries cannot be written apart from each other.
  void finish() const;

 private:
  void gather_text(const Column& column) const;
  void gather_validity(const Column& column) const;

  const HostJob& job_;
  // It has an entry for each slot of the result, if finish() has work.
  mutable Array<uint64_t> positions_;
};

}  // namespace sortwire::cpu

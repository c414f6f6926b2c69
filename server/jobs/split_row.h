// A row too long for a device, sorted by it all the same, in two phases.
//
// First each stretch of the row is sorted into a run, in host memory. The host then finds where to cut every
// run so that the pieces between two cuts make up one bucket of the result, of an exact size. Last, each
// bucket is sorted into its place. Its pieces are laid out in the order of their runs, so both phases are
// stable. For a top-k, a run keeps only the keys within reach, and the buckets cover just the ranks that are
// wanted.
//
// An unsorted top-k has a bucket for each stretch: the ranks between its run's two cuts, selected once more.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/cpu/array.h"
#include "server/pool/device.h"

namespace sortwire::server {

// Whether every device can run a slab of that shape.
using Fits = std::function<bool(const JobShape&)>;

class Split {
 public:
  // The slab has one row. Throws TooLarge if even one element does not fit.
  Split(const JobShape& slab, const Row& row, const Fits& fits);

  uint64_t run_count() const { return std::max<uint64_t>(divide_up(row_.rows.length, stretch_length_), 1); }
  uint64_t bucket_count() const { return range_count() * (row_.selection.is_unsorted ? run_count() : 1); }
  JobShape largest_run() const { return run_shape(stretch_length_); }
  JobShape largest_bucket() const {
    return row_.selection.is_unsorted ? largest_run() : bucket_shape(bucket_length_);
  }
  uint64_t host_bytes() const;

 private:
  friend class SplitRow;

  JobShape run_shape(uint64_t length) const;
  JobShape bucket_shape(uint64_t length) const;
  uint64_t reach() const { return row_.selection.start + row_.result_length(); }
  // The cuts divide the result into so many ranges of ranks.
  uint64_t range_count() const { return divide_up(row_.result_length(), bucket_length_); }
  // Each run starts this far after the one before it.
  uint64_t run_stride() const { return std::min(stretch_length_, reach()); }

  JobShape row_;
  uint64_t stretch_length_;
  uint64_t bucket_length_;
};

// Do every run's job, then find_cuts(), and then every bucket's job. Those of a phase may run at once.
class SplitRow {
 public:
  SplitRow(const Split& split, const HostJob& slab, Inputs inputs);

  WorkerJob run_job(uint64_t run);
  // It also marks the slots that stay unused.
  void find_cuts(const std::atomic<bool>& is_abandoned);
  WorkerJob bucket_job(uint64_t bucket) const;

 private:
  JobShape shape_of_run(uint64_t run) const;
  WorkerJob stretch_job(uint64_t run) const;
  std::span<const uint64_t> cut(uint64_t bucket) const;

  const Split split_;
  const Inputs inputs_;
  // The slab as one plain row, with all the slots of its result.
  HostJob padded_;
  // The row's columns, and then its indices as if they were one more.
  std::vector<Column> columns_;
  // Each holds all the runs of one of those.
  std::vector<Bytes> runs_;
  // They say where each range begins in each run, and where the last ends.
  std::vector<uint64_t> cuts_;
};

}  // namespace sortwire::server

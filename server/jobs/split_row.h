// A row too long for a device, sorted by it all the same, in two rounds.
//
// First each stretch of the row is sorted into a run, in host memory. The host then finds where to cut every
// run so that the pieces between two cuts make up one bucket of the result, of an exact size. Last, each
// bucket is sorted into its place. Its pieces are laid out in the order of their runs, so both rounds are
// stable. For a top-k, a run keeps its first k, and the buckets end at k.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/cpu/array.h"
#include "server/pool/device.h"

namespace sortwire::server {

// The sizes of it all.
class Split {
 public:
  // For a slab of one row. Throws TooLarge if even one element does not fit.
  Split(const JobShape& slab, const std::function<bool(const JobShape&)>& fits);

  uint64_t run_count() const { return divide_up(row_.rows.length, stretch_length_); }
  uint64_t bucket_count() const { return divide_up(row_.result_length(), bucket_length_); }
  JobShape largest_run() const { return run_shape(stretch_length_); }
  JobShape largest_bucket() const { return bucket_shape(bucket_length_); }
  uint64_t host_bytes() const;

 private:
  friend class SplitRow;

  JobShape run_shape(uint64_t length) const;
  JobShape bucket_shape(uint64_t length) const;
  // From one run's start to the next's.
  uint64_t run_stride() const { return std::min(stretch_length_, row_.result_length()); }

  JobShape row_;
  uint64_t stretch_length_;
  uint64_t bucket_length_;
};

// Do every run's job, then find_cuts(), and then every bucket's job. Those of a round may run at once.
class SplitRow {
 public:
  SplitRow(const Split& split, const HostJob& slab, Inputs inputs);

  LaneJob run_job(uint64_t run);
  void find_cuts(const std::atomic<bool>& is_abandoned);
  LaneJob bucket_job(uint64_t bucket) const;

 private:
  JobShape shape_of_run(uint64_t run) const;
  std::span<const uint64_t> cut(uint64_t bucket) const;

  const Split split_;
  const Inputs inputs_;
  // The row's columns, and then its indices as if they were one more.
  std::vector<Column> columns_;
  // For each of those, all the runs.
  std::vector<Bytes> runs_;
  // For each bucket and for the end of the last: where it begins in each run.
  std::vector<uint64_t> cuts_;
};

}  // namespace sortwire::server

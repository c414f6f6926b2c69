#include "server/jobs/split_row.h"

#include <algorithm>
#include <bit>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/engine.h"
#include "kernels/cpu/run_cutter.h"

namespace sortwire::server {
namespace {

// Cuts `count` elements into parts of one length and a shorter last one, and returns that length.
template <typename ShapeOf>
uint64_t choose_part_length(uint64_t count, const ShapeOf& shape_of, const Fits& fits) {
  if (count == 0) return 1;
  // Three at once let the bus work both ways while the device sorts. And other jobs get a turn between parts.
  const auto suits = [&](uint64_t length) {
    const JobShape one = shape_of(length);
    JobShape three = one;
    three.rows = RowShape::equal(3, length);
    // One row may get a kernel that needs more scratch than three rows' does.
    return (length == 1 || array_bytes(one) <= 256 * kMiB) && fits(three) && fits(one);
  };
  for (uint64_t length = count; length > 0; length -= divide_up(length, 16)) {
    if (suits(length) && suits((count - 1) % length + 1)) return length;
  }
  throw TooLarge("an element's columns take ", format_bytes(shape_of(1).input_width()),
                 ", too much for this server's device memory; raise the server's --device-memory");
}

// Keeps only the keys that count, and none if they yield nothing.
JobShape as_plain_row(JobShape slab, const Row& row) {
  slab.rows = RowShape::equal(1, row.result_length == 0 ? 0 : row.length);
  slab.selection = {row.result_length, slab.selection.start, slab.selection.is_unsorted};
  return slab;
}

}  // namespace

Split::Split(const JobShape& slab, const Row& row, const Fits& fits)
    : row_(as_plain_row(slab, row)),
      stretch_length_(choose_part_length(
          row_.rows.length, [&](uint64_t length) { return run_shape(length); }, fits)),
      bucket_length_(
          row_.selection.is_unsorted
              ? std::max<uint64_t>(row_.result_length(), 1)
              : choose_part_length(
                    row_.result_length(), [&](uint64_t length) { return bucket_shape(length); }, fits)) {}

JobShape Split::run_shape(uint64_t length) const {
  JobShape shape = row_;
  shape.rows = RowShape::equal(1, length);
  shape.returns_keys = true;
  shape.selection = {reach() < length ? std::optional(reach()) : std::nullopt};
  return shape;
}

JobShape Split::bucket_shape(uint64_t length) const {
  JobShape shape{row_.keys, row_.value_widths, RowShape::equal(1, length)};
  shape.returns_keys = row_.returns_keys;
  if (row_.index_type) shape.value_widths.push_back(row_.index_width());
  return shape;
}

uint64_t Split::host_bytes() const {
  const uint64_t runs = checked_multiply(run_count() * run_stride(), bucket_shape(1).input_width());
  return checked_add(runs, checked_multiply(range_count() + 1, run_count() * sizeof(uint64_t)));
}

SplitRow::SplitRow(const Split& split, const HostJob& slab, Inputs inputs)
    : split_(split),
      inputs_(inputs),
      padded_{slab.shape, slab.columns, slab.indices},
      columns_(slab.columns) {
  padded_.shape = as_plain_row(slab.shape, slab.layout().padded(0));
  if (slab.shape.index_type) columns_.push_back({.result = slab.indices});
  const JobShape all = split.bucket_shape(split.run_count() * split.run_stride());
  for (size_t i = 0; i < all.column_count(); ++i) runs_.emplace_back(all.rows.length * all.width(i));
}

JobShape SplitRow::shape_of_run(uint64_t run) const {
  const uint64_t length = split_.stretch_length_;
  return split_.run_shape(std::min(length, split_.row_.rows.length - run * length));
}

WorkerJob SplitRow::run_job(uint64_t run) {
  const uint64_t first = run * split_.stretch_length_;
  const uint64_t place = run * split_.run_stride();
  HostJob job{shape_of_run(run)};
  const auto room = [&](Bytes& runs, uint64_t width) {
    const std::span memory = std::span(runs).subspan(place * width, job.result_count() * width);
    cpu::parallel_touch(memory);
    return memory.data();
  };
  for (size_t i = 0; i < job.shape.column_count(); ++i) {
    const uint64_t width = job.shape.width(i);
    job.columns[i] = {columns_[i].input + first * width, room(runs_[i], width)};
  }
  if (job.shape.index_type) job.indices = room(runs_.back(), job.shape.index_width());
  return {.job = std::move(job), .inputs = inputs_, .first_index = first};
}

std::span<const uint64_t> SplitRow::cut(uint64_t bucket) const {
  return std::span(cuts_).subspan(bucket * split_.run_count(), split_.run_count());
}

void SplitRow::find_cuts(const std::atomic<bool>& is_abandoned) {
  cpu::mark_unused(padded_, split_.row_.result_length());
  const uint64_t run_count = split_.run_count();
  const uint64_t last = split_.range_count();
  if (last == 0) return;
  cuts_.resize((last + 1) * run_count);
  std::vector<uint64_t> ends(run_count);
  for (uint64_t run = 0; run < run_count; ++run) {
    cuts_[run] = run * split_.run_stride();
    ends[run] = cuts_[run] + shape_of_run(run).result_length();
  }
  cpu::RunCutter cutter;
  for (size_t i = 0; i < split_.row_.keys.size(); ++i)
    cutter.add_column(split_.row_.keys[i], runs_[i].data());
  if (split_.row_.selection.start != 0)
    std::ranges::copy(cutter.cut(cut(0), ends, split_.row_.selection.start), cuts_.begin());
  const auto rank_of = [&](uint64_t bucket) {
    return std::min(bucket * split_.bucket_length_, split_.row_.result_length());
  };
  const auto find = [&](uint64_t bucket, uint64_t earlier, std::span<const uint64_t> later) {
    if (is_abandoned) return;
    std::ranges::copy(cutter.cut(cut(earlier), later, rank_of(bucket) - rank_of(earlier)),
                      &cuts_[bucket * run_count]);
  };
  find(last, 0, ends);
  // Each cut is sought between two that are known.
  for (uint64_t step = std::bit_floor(last); step > 0; step /= 2) {
    cpu::parallel_stretches(divide_up(last - step, 2 * step), 1, [&](uint64_t begin, uint64_t end) {
      for (uint64_t bucket = (2 * begin + 1) * step; bucket < 2 * end * step; bucket += 2 * step)
        find(bucket, bucket - step, cut(std::min(bucket + step, last)));
    });
  }
}

WorkerJob SplitRow::stretch_job(uint64_t run) const {
  const auto count_of = [&](uint64_t i) { return cut(1)[i] - cut(0)[i]; };
  uint64_t place = 0;
  for (uint64_t i = 0; i < run; ++i) place += count_of(i);
  const uint64_t first = run * split_.stretch_length_;
  HostJob job{split_.row_};
  job.shape.rows = RowShape::equal(count_of(run) == 0 ? 0 : 1, shape_of_run(run).rows.length);
  job.shape.selection.start = cut(0)[run] - run * split_.run_stride();
  job.shape.selection.k = count_of(run);
  for (size_t i = 0; i < job.shape.column_count(); ++i) {
    const uint64_t width = job.shape.width(i);
    job.columns[i].input = columns_[i].input + first * width;
    if (job.shape.returns(i)) job.columns[i].result = columns_[i].result + place * width;
  }
  if (job.shape.index_type) job.indices = columns_.back().result + place * job.shape.index_width();
  return {.job = std::move(job), .inputs = inputs_, .first_index = first};
}

WorkerJob SplitRow::bucket_job(uint64_t bucket) const {
  if (split_.row_.selection.is_unsorted) return stretch_job(bucket);
  const uint64_t first = bucket * split_.bucket_length_;
  WorkerJob work{{split_.bucket_shape(std::min(split_.bucket_length_, split_.row_.result_length() - first))}};
  const JobShape& shape = work.job.shape;
  for (size_t i = 0; i < shape.column_count(); ++i) {
    const uint64_t width = shape.width(i);
    if (shape.returns(i)) work.job.columns[i].result = columns_[i].result + first * width;
    Pieces& pieces = work.pieces.emplace_back();
    for (uint64_t run = 0; run < split_.run_count(); ++run) {
      const uint64_t begin = cut(bucket)[run];
      const uint64_t end = cut(bucket + 1)[run];
      if (begin < end) pieces.emplace_back(&runs_[i][begin * width], (end - begin) * width);
    }
  }
  return work;
}

}  // namespace sortwire::server

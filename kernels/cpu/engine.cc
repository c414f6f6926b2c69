#include "kernels/cpu/engine.h"

#include <algorithm>
#include <mutex>

#include "kernels/cpu/parallel.h"
#include "kernels/cpu/row_sorter.h"
#include "kernels/cpu/ties.h"
#include "kernels/cpu/tuning.h"

namespace sortwire::cpu {
namespace {

// A batch fits a core's cache.
constexpr uint64_t kKeysInBatch = uint64_t{1} << 15;

bool takes_rounds(const JobShape& shape) {
  return shape.keys.size() > 1 || !shape.is_plain() || shape.where || shape.reads_ties();
}

bool fits_narrow_entries(const JobShape& shape) {
  return shape.rows.length <= kLongestNarrowRow && shape.width(0) <= 4;
}

template <typename Entry>
KernelSet sort_rows(const HostJob& job) {
  const RowShape& shape = job.shape.rows;
  const RowLayout layout = job.layout();
  const uint64_t threads = divide_up(thread_count(), divide_up(shape.element_count, shape.length));
  const uint64_t rows_per_task = divide_up(kParallelLength / 8, divide_up(shape.element_count, shape.count));

  KernelSet kernels;
  std::mutex mutex;
  parallel_stretches(shape.count, rows_per_task, [&](uint64_t begin, uint64_t end) {
    RowSorter<Entry> sorter(job, threads);
    KernelSet used;
    for (uint64_t i = begin; i < end; ++i) {
      const Row row = layout[i];
      if (row.result_length == 0) continue;
      sorter.sort(row);
      used.add(selects(job.shape, row) ? Kernel::kCpuSelect : Kernel::kCpuSort);
    }
    const std::lock_guard lock(mutex);
    kernels.add(used);
  });
  return kernels;
}

}  // namespace

uint64_t scratch_bytes(const JobShape& shape) {
  // Threads from outside the arena, such as a server's workers, work alongside its own.
  const uint64_t rows_at_once = 2 * thread_count() + 2;
  const RowShape& rows = shape.rows;
  const uint64_t each = rows.length + (takes_rounds(shape) ? kKeysInBatch : 0);
  const uint64_t keys_at_once =
      each > rows.element_count / rows_at_once ? rows.element_count : each * rows_at_once;
  if (takes_rounds(shape)) return bytes_for_rounds(shape, keys_at_once);
  const uint64_t entry_bytes = fits_narrow_entries(shape) ? sizeof(NarrowEntry) : sizeof(WideEntry);
  if (!rows.is_ragged && !shape.selection.has_row_k && !shape.selection.has_lengths &&
      filters(shape, {.length = rows.length, .result_length = shape.result_length()})) {
    // Each thread's filter holds about 2 k entries, in a vector that may have twice that room.
    return std::min(keys_at_once / 2,
                    rows_at_once * 8 * (shape.selection.start + shape.result_length() + 16)) *
           entry_bytes;
  }
  // Keys alone need no entries, unless they are selected from.
  const uint64_t bytes_per_key =
      sorts_keys_alone(shape) && !shape.selection.k ? fastest_width(shape.width(0)) : entry_bytes;
  const uint64_t bucket_byte = 1;
  return checked_multiply(keys_at_once, bytes_per_key + bucket_byte);
}

void mark_unused(const HostJob& job, uint64_t first_slot) {
  for (const JobArray& array : arrays_of(job.shape, job.result_count())) {
    if (!array.holds_entries()) continue;
    const uint64_t skipped = first_slot * array.width;
    for_each_index(array.bytes() - skipped,
                   [bytes = job.start_of(array) + skipped,
                    fill = static_cast<std::byte>(array.unused_byte())](uint64_t i) { bytes[i] = fill; });
  }
}

void run_in_rounds(const HostJob& job, uint64_t keys_at_once, const SortRound& sort_round) {
  (job.shape.reads_ties() ? sort_and_read_ties : sort_in_rounds)(job, keys_at_once, sort_round);
}

KernelSet run(const HostJob& job) {
  if (takes_rounds(job.shape)) {
    KernelSet kernels;
    std::mutex mutex;
    run_in_rounds(job, kKeysInBatch, [&](const HostJob& round) {
      const KernelSet used = run(round);
      const std::lock_guard lock(mutex);
      kernels.add(used);
    });
    return kernels;
  }
  if (job.shape.max_result_count() == 0 || job.shape.result_width() == 0) return {};
  if (job.shape.selection.has_lengths) mark_unused(job, 0);
  return fits_narrow_entries(job.shape) ? sort_rows<NarrowEntry>(job) : sort_rows<WideEntry>(job);
}

}  // namespace sortwire::cpu

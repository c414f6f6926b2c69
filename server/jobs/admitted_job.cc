#include "server/jobs/admitted_job.h"

#include <algorithm>
#include <set>
#include <utility>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/engine.h"
#include "kernels/cpu/rounds.h"

namespace sortwire::server {
namespace {

Inputs inputs_of(const JobBuffers& buffers) {
  const auto is_input_column = [](const auto& entry) {
    return entry.first.is_column() && !entry.first.is_result;
  };
  return std::ranges::any_of(buffers, is_input_column) ? Inputs::kMayChange : Inputs::kPrivate;
}

uint64_t working_bytes(const Plan& plan) {
  const JobShape& shape = plan.job.shape;
  // The slabs have offsets of their own, and the result's are copied to be returned.
  const uint64_t bookkeeping = 2 * row_bytes(shape) + kKiB * shape.column_count();
  if (!shape.is_plain())
    return checked_add(bookkeeping, cpu::bytes_for_rounds(shape, shape.rows.element_count));
  if (plan.device_kind == DeviceKind::kGpu) return bookkeeping;
  const uint64_t copy =
      plan.inputs == Inputs::kMayChange ? shape.rows.element_count * shape.input_width() : 0;
  return checked_add(bookkeeping + copy, cpu::scratch_bytes(shape));
}

// Of the whole buffers.
uint64_t bytes_in(const JobBuffers& buffers) {
  std::set<const Buffer*> seen;
  uint64_t bytes = 0;
  for (const auto& [id, range] : buffers) {
    if (seen.insert(range.buffer.get()).second) bytes += range.buffer->bytes().size();
  }
  return bytes;
}

Admission::Reservation admit(const Plan& plan, const JobBuffers& buffers, uint64_t most_message_bytes,
                             Admission& admission) {
  const uint64_t arrays = array_bytes(plan.job.shape, [&](const JobArray& array) {
    return array.holds_counts() || !buffers.contains(array);
  });
  const uint64_t messages = 2 * std::min(arrays, most_message_bytes);
  return admission.reserve(checked_add(checked_add(arrays, messages), working_bytes(plan)),
                           bytes_in(buffers));
}

}  // namespace

AdmittedJob::AdmittedJob(const JobShape& shape, JobBuffers buffers, uint64_t most_message_bytes,
                         Admission& admission, Pool& pool)
    : admission_(admission),
      pool_(pool),
      buffers_(std::move(buffers)),
      plan_{HostJob{shape}, pool.place(shape), inputs_of(buffers_)},
      reservation_(admit(plan_, buffers_, most_message_bytes, admission)) {
  for (const auto& [id, range] : buffers_) {
    if (id.is_result && !range.bytes.empty()) claims_.emplace_back(*range.buffer, range.bytes);
  }
  for (const JobArray& array : arrays_of(shape)) {
    if (array.is_result) continue;
    const std::span memory = inputs_.emplace_back(find_memory(array)).memory;
    plan_.job.place(array, memory.data());
    // A client could change these in its buffer after they were checked.
    if (array.holds_counts() && buffers_.contains(array)) {
      plan_.job.place(array, own_.emplace_back(memory.size()).data());
      cpu::parallel_copy(own_.back().data(), memory.data(), memory.size());
    }
  }
}

HostArray AdmittedJob::find_memory(const JobArray& array) {
  const auto found = buffers_.find(array);
  if (found == buffers_.end()) return {array, own_.emplace_back(array.bytes())};
  const BufferRange& range = found->second;
  if (range.bytes.size() < array.bytes())
    throw OutOfRange(range.name, ".length is ", range.bytes.size(), "; the result takes ", array.bytes(),
                     " bytes");
  return {array, range.bytes.first(array.bytes()), range.buffer.get()};
}

const Plan& AdmittedJob::plan() {
  HostJob& job = plan_.job;
  JobShape& shape = job.shape;
  RowShape& rows = shape.rows;
  if (rows.is_ragged) {
    rows.length = check_row_offsets({job.row_offsets, rows.count + 1}, rows.element_count);
    check_index_type(shape);
  }
  if (shape.k && shape.has_result_offsets()) {
    result_offsets_ = top_k_offsets(job.layout(), *shape.k, {job.row_k, shape.has_row_k ? rows.count : 0});
    job.result_offsets = result_offsets_.data();
  }
  for (const JobArray& array : arrays_of(shape, job.result_count())) {
    if (!array.is_result) continue;
    const std::span memory = results_.emplace_back(find_memory(array)).memory;
    if (array != kResultOffsets) job.place(array, memory.data());
  }
  if (shape.is_plain()) pool_.cut(plan_);
  // Split rows take turns.
  uint64_t run_bytes = 0;
  for (const auto& [slab, split] : plan_.splits) run_bytes = std::max(run_bytes, split.host_bytes());
  if (run_bytes != 0)
    run_reservation_.emplace(admission_.reserve(run_bytes, reservation_.bytes() + bytes_in(buffers_)));
  if (shape.has_result_offsets())
    std::ranges::copy(std::as_bytes(std::span(result_offsets_)), results_.front().memory.begin());
  return plan_;
}

std::vector<HostArray> AdmittedJob::written_results() const {
  std::vector<HostArray> arrays = results_;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].kind != ArrayKind::kTextOffsets) continue;
    HostArray& text = arrays[i + 1];
    // A client may have changed the offsets in its buffer.
    text.count =
        std::min(text.count, reinterpret_cast<const uint64_t*>(arrays[i].memory.data())[arrays[i].count - 1]);
    text.memory = text.memory.first(text.count);
  }
  return arrays;
}

}  // namespace sortwire::server

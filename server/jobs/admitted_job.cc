#include "server/jobs/admitted_job.h"

#include <algorithm>
#include <set>
#include <utility>

#include "kernels/cpu/engine.h"

namespace sortwire::server {
namespace {

Inputs inputs_of(const JobBuffers& buffers) {
  const auto is_in_buffer = [](const BufferRange& range) { return range.buffer != nullptr; };
  return std::ranges::any_of(buffers.inputs, is_in_buffer) ? Inputs::kMayChange : Inputs::kPrivate;
}

// Of the inputs and the largest results that are in no buffer.
uint64_t own_array_bytes(const JobShape& shape, const JobBuffers& buffers) {
  uint64_t bytes = array_bytes(shape);
  const auto leave_out = [&](const BufferRange& range, uint64_t size) { bytes -= range.buffer ? size : 0; };
  for (size_t i = 0; i < shape.column_count(); ++i) {
    leave_out(buffers.inputs[i], shape.rows.element_count * shape.width(i));
    leave_out(buffers.results[i], shape.max_result_count() * shape.width(i));
  }
  leave_out(buffers.indices, shape.max_result_count() * shape.index_width());
  return bytes;
}

uint64_t working_bytes(const Plan& plan) {
  const JobShape& shape = plan.job.shape;
  const uint64_t row_k = shape.has_row_k ? checked_multiply(shape.rows.count, sizeof(uint64_t)) : 0;
  // The slabs have offsets of their own, and the result's are copied to be returned.
  const uint64_t bookkeeping = row_k + 2 * offset_bytes(shape) + kKiB * shape.column_count();
  if (plan.device_kind == DeviceKind::kGpu) return bookkeeping;
  const uint64_t copy =
      plan.inputs == Inputs::kMayChange ? shape.rows.element_count * shape.input_width() : 0;
  return checked_add(bookkeeping + copy, cpu::scratch_bytes(shape));
}

// Of the whole buffers.
uint64_t bytes_in(const JobBuffers& buffers) {
  std::set<const Buffer*> seen;
  uint64_t bytes = 0;
  buffers.for_each([&](const BufferRange& range, bool /*is_destination*/) {
    if (seen.insert(range.buffer.get()).second) bytes += range.buffer->bytes().size();
  });
  return bytes;
}

Admission::Reservation admit(const Plan& plan, const JobBuffers& buffers, uint64_t most_message_bytes,
                             Admission& admission) {
  const uint64_t arrays = own_array_bytes(plan.job.shape, buffers);
  const uint64_t messages = 2 * std::min(arrays, most_message_bytes);
  return admission.reserve(checked_add(checked_add(arrays, messages), working_bytes(plan)),
                           bytes_in(buffers));
}

}  // namespace

HostArray::HostArray(const BufferRange& range, uint64_t size)
    : buffer_(range.buffer.get()), own_(buffer_ == nullptr ? size : 0), bytes_(own_) {
  if (buffer_ == nullptr) return;
  if (range.bytes.size() < size)
    throw OutOfRange(range.name, ".length is ", range.bytes.size(), "; the result takes ", size, " bytes");
  bytes_ = range.bytes.first(size);
}

AdmittedJob::AdmittedJob(const JobShape& shape, JobBuffers buffers, uint64_t most_message_bytes,
                         Admission& admission, Pool& pool)
    : admission_(admission),
      pool_(pool),
      buffers_(std::move(buffers)),
      plan_{Job{shape}, pool.place(shape), inputs_of(buffers_)},
      reservation_(admit(plan_, buffers_, most_message_bytes, admission)),
      row_offsets_(shape.rows.is_ragged ? shape.rows.count + 1 : 0),
      row_k_(shape.has_row_k ? shape.rows.count : 0) {
  buffers_.for_each([&](const BufferRange& range, bool is_destination) {
    if (is_destination && !range.bytes.empty()) claims_.emplace_back(*range.buffer, range.bytes);
  });
  std::ranges::copy(buffers_.row_offsets.bytes, row_offsets().begin());
  std::ranges::copy(buffers_.row_k.bytes, row_k().begin());
  for (size_t i = 0; i < shape.column_count(); ++i)
    inputs_.emplace_back(buffers_.inputs[i], shape.rows.element_count * shape.width(i));
}

const Plan& AdmittedJob::plan() {
  Job& job = plan_.job;
  JobShape& shape = job.shape;
  if (shape.rows.is_ragged) {
    shape.rows.length = check_row_offsets(row_offsets_, shape.rows.element_count);
    job.row_offsets = row_offsets_.data();
    check_index_type(shape);
  }
  if (shape.k && shape.has_result_offsets()) {
    result_offsets_ = top_k_offsets(job.layout(), *shape.k, row_k_);
    job.result_offsets = result_offsets_.data();
  }
  const uint64_t count = job.result_count();
  for (size_t i = 0; i < shape.column_count(); ++i) {
    results_.emplace_back(buffers_.results[i], shape.returns(i) ? count * shape.width(i) : 0);
    job.columns.push_back({inputs_[i].bytes().data(), results_[i].bytes().data()});
  }
  indices_ = HostArray(buffers_.indices, count * shape.index_width());
  job.indices = indices_.bytes().data();
  pool_.cut(plan_);
  // Split rows take turns.
  uint64_t run_bytes = 0;
  for (const auto& [slab, split] : plan_.splits) run_bytes = std::max(run_bytes, split.host_bytes());
  if (run_bytes != 0)
    run_reservation_.emplace(admission_.reserve(run_bytes, reservation_.bytes() + bytes_in(buffers_)));

  const auto offsets = std::as_bytes(std::span(result_offsets_));
  returned_offsets_ = HostArray(buffers_.result_offsets, offsets.size());
  std::ranges::copy(offsets, returned_offsets_.bytes().begin());
  return plan_;
}

}  // namespace sortwire::server

#include "server/jobs/admitted_job.h"

#include <algorithm>
#include <utility>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/engine.h"
#include "kernels/cpu/rounds.h"
#include "wire/limits.h"

namespace sortwire::server {
namespace {

bool is_read_in_place(ArrayId id) { return !id.is_result && !id.holds_counts(); }

Plan first_plan(const JobShape& shape, const JobBuffers& buffers, const Pool& pool) {
  Plan plan{HostJob{shape}, pool.place(shape)};
  for (const JobArray& array : buffers.empty() ? std::vector<JobArray>() : arrays_of(shape)) {
    const auto found = buffers.find(array);
    if (found == buffers.end() || !is_read_in_place(array)) continue;
    const BufferRange& range = found->second;
    // The copy that guards against change also aligns the keys.
    if (!range.buffer->is_sealed() ||
        reinterpret_cast<uintptr_t>(range.bytes.data()) % array.alignment() != 0)
      plan.inputs = Inputs::kMayChange;
  }
  plan.is_in_rounds = needs_rounds(plan, pool);
  return plan;
}

uint64_t where_bytes(const Where& where) {
  // A constant has a copy, a range, and room to be a string.
  uint64_t bytes = where.most_ranges * (2 * sizeof(BitRange) + sizeof(std::string));
  for (const Where::Condition& condition : where.conditions) bytes += 2 * condition.constants.bytes.size();
  return bytes;
}

uint64_t working_bytes(const Plan& plan) {
  const JobShape& shape = plan.job.shape;
  // The slabs have offsets of their own, and the result's are copied to be returned.
  const uint64_t bookkeeping =
      2 * row_bytes(shape) + kKiB * shape.column_count() + (shape.where ? where_bytes(*shape.where) : 0);
  if (plan.is_in_rounds) {
    const uint64_t copy = plan.inputs == Inputs::kMayChange ? array_bytes(shape, is_reread_in_rounds) : 0;
    return checked_add(bookkeeping + copy, cpu::bytes_for_rounds(shape, shape.rows.element_count));
  }
  if (plan.device_kind == DeviceKind::kGpu) return bookkeeping;
  const uint64_t copy =
      plan.inputs == Inputs::kMayChange ? shape.rows.element_count * shape.input_width() : 0;
  return checked_add(bookkeeping + copy, cpu::scratch_bytes(shape));
}

}  // namespace

PendingJob::PendingJob(const JobShape& shape, JobBuffers named_buffers, uint64_t call_bytes,
                       uint64_t most_job_bytes, const Pool& pool)
    : buffers(std::move(named_buffers)),
      plan(first_plan(shape, buffers, pool)),
      need{},
      run_bytes(bytes_for_longest_row(plan, pool)) {
  for (const auto& [id, range] : buffers)
    need.buffers.emplace(range.buffer.get(), range.buffer->bytes().size());
  const uint64_t arrays = array_bytes(
      shape, [&](const JobArray& array) { return array.holds_counts() || !buffers.contains(array); });
  // A unary call holds the request and the reply, and a stream holds no more.
  const uint64_t messages = 2 * std::min(arrays, 2 * wire::kMaxMessageBytes) + call_bytes;
  need.bytes = checked_add(checked_add(arrays, messages), working_bytes(plan));
  // Rows that turn out to be shorter must not be refused for what the longest possible one would need.
  if (row_bytes(shape) != 0)
    run_bytes =
        std::min(run_bytes, most_job_bytes - std::min(most_job_bytes, need.bytes + need.buffer_bytes()));
  need.bytes = checked_add(need.bytes, run_bytes);
}

AdmittedJob::AdmittedJob(PendingJob job, std::shared_ptr<Admission::Reservation> reservation, Pool& pool)
    : pool_(pool), reservation_(std::move(reservation)), job_(std::move(job)) {
  for (const auto& [id, range] : job_.buffers) {
    if (id.is_result && !range.bytes.empty()) claims_.emplace_back(*range.buffer, range.bytes);
  }
  for (const JobArray& array : arrays_of(shape())) {
    if (array.is_result) continue;
    const std::span memory = inputs_.emplace_back(find_memory(array)).memory;
    job_.plan.job.place(array, memory.data());
    if (job_.buffers.contains(array) && is_read_in_place(array) &&
        job_.plan.device_kind == DeviceKind::kGpu) {
      if (auto original = job_.buffers.at(array).buffer->watch(memory)) job_.plan.originals[array] = original;
    }
    // A client could change these in its buffer after they were checked.
    if (array.holds_counts() && job_.buffers.contains(array)) {
      job_.plan.job.place(array, own_.emplace_back(memory.size()).data());
      cpu::parallel_copy(own_.back().data(), memory.data(), memory.size());
    }
  }
}

HostArray AdmittedJob::find_memory(const JobArray& array) {
  const auto found = job_.buffers.find(array);
  if (found == job_.buffers.end()) return {array, own_.emplace_back(array.bytes())};
  const BufferRange& range = found->second;
  if (range.bytes.size() < array.bytes())
    throw OutOfRange(range.name, ".length is ", range.bytes.size(), "; the result takes ", array.bytes(),
                     " bytes");
  return {array, range.bytes.first(array.bytes()), range.buffer.get()};
}

const Plan& AdmittedJob::plan() {
  Plan& plan = job_.plan;
  HostJob& job = plan.job;
  JobShape& shape = job.shape;
  RowShape& rows = shape.rows;
  if (rows.is_ragged) {
    rows.length = check_row_offsets({job.row_offsets, rows.count + 1}, rows.element_count);
    check_index_type(shape);
  }
  if (shape.has_result_offsets()) {
    result_offsets_ = top_k_offsets(job);
    job.result_offsets = result_offsets_.data();
  }
  job.sizes = &sizes_;
  for (const JobArray& array : arrays_of(shape, job.result_count())) {
    if (!array.is_result || array == kSizes) continue;
    const HostArray& result = results_.emplace_back(find_memory(array));
    if (array == kResultOffsets) continue;
    // These say how much of the text to send, so the server must not read them back from a buffer.
    const bool needs_own = array.holds_counts() && result.buffer != nullptr;
    job.place(array, needs_own ? own_.emplace_back(array.bytes()).data() : result.memory.data());
  }
  const uint64_t expected_bytes = working_bytes(plan);
  if (!plan.is_in_rounds) plan_slabs(plan, pool_);
  // The job may have turned out to need rounds. Split rows take turns.
  uint64_t run_bytes = working_bytes(plan) - expected_bytes;
  for (const auto& [slab, split] : plan.splits) run_bytes = std::max(run_bytes, split.host_bytes());
  if (run_bytes != job_.run_bytes)
    reservation_->resize({checked_add(job_.need.bytes - job_.run_bytes, run_bytes), job_.need.buffers});
  if (shape.has_result_offsets())
    std::ranges::copy(std::as_bytes(std::span(result_offsets_)), results_.front().memory.begin());
  return plan;
}

void AdmittedJob::trim_results() {
  for (auto result = results_.begin(); const JobArray& filled : job_.plan.job.filled_arrays()) {
    if (!filled.is_result || filled == kSizes) continue;
    result->count = filled.count;
    result->memory = result->memory.first(filled.bytes());
    ++result;
  }
  for (size_t i = 0; i < results_.size(); ++i) {
    const HostArray& array = results_[i];
    if (array.kind != ArrayKind::kTextOffsets) continue;
    const std::span offsets(job_.plan.job.columns[array.column].result_text_offsets, array.count);
    if (array.buffer != nullptr) std::ranges::copy(std::as_bytes(offsets), array.memory.begin());
    HostArray& text = results_[i + 1];
    text.count = offsets.back();
    text.memory = text.memory.first(text.count);
  }
}

}  // namespace sortwire::server

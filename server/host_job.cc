#include "server/host_job.h"

#include <utility>

#include "kernels/cpu/engine.h"

namespace sortwire::server {
namespace {

uint64_t host_bytes(const JobShape& shape, DeviceKind device_kind) {
  const uint64_t row_k = shape.has_row_k ? checked_multiply(shape.rows.count, sizeof(uint64_t)) : 0;
  const uint64_t slabs_own_offsets = offset_bytes(shape);
  const uint64_t scratch = device_kind == DeviceKind::kCpu ? cpu::scratch_bytes(shape) : 0;
  const uint64_t bookkeeping = kKiB * shape.column_count();
  return checked_add(checked_add(array_bytes(shape), row_k),
                     checked_add(slabs_own_offsets, scratch + bookkeeping));
}

}  // namespace

HostJob::HostJob(const JobShape& shape, uint64_t message_bytes, Admission& admission, Pool& pool)
    : pool_(pool),
      device_kind_(pool.place(shape)),
      reservation_(admission.reserve(checked_add(host_bytes(shape, device_kind_), message_bytes))),
      row_offsets_(shape.rows.is_ragged ? shape.rows.count + 1 : 0),
      row_k_(shape.has_row_k ? shape.rows.count : 0),
      job_{shape} {
  for (size_t i = 0; i < shape.column_count(); ++i)
    inputs_.emplace_back(shape.rows.element_count * shape.width(i));
}

void HostJob::plan() {
  JobShape& shape = job_.shape;
  if (shape.rows.is_ragged) {
    shape.rows.length = check_row_offsets(row_offsets_, shape.rows.element_count);
    job_.row_offsets = row_offsets_.data();
    check_index_type(shape);
  }
  if (shape.k && shape.has_result_offsets()) {
    result_offsets_ = top_k_offsets(job_.layout(), *shape.k, row_k_);
    job_.result_offsets = result_offsets_.data();
  }
  const uint64_t count = job_.result_count();
  for (size_t i = 0; i < shape.column_count(); ++i) {
    results_.emplace_back(shape.returns(i) ? count * shape.width(i) : 0);
    job_.columns.push_back({inputs_[i].data(), results_[i].data()});
  }
  indices_ = Bytes(count * shape.index_width());
  job_.indices = indices_.data();
  slabs_ = pool_.plan(job_, device_kind_);
}

void HostJob::start(std::stop_token stop, Pool::OnDone on_done) {
  pool_.submit(job_, slabs_, device_kind_, std::move(stop), std::move(on_done));
}

}  // namespace sortwire::server

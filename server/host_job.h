// An admitted job and the host memory that it owns, from its header to its last byte of result.
//
// Fill row_offsets() and row_k(), call plan(), fill each input(), call start(), and read the results.
#pragma once

#include <cstddef>
#include <span>
#include <stop_token>
#include <vector>

#include "kernels/core/array.h"
#include "kernels/core/job.h"
#include "server/admission.h"
#include "server/pool/pool.h"

namespace sortwire::server {

class HostJob {
 public:
  // `message_bytes` is what the call itself holds meanwhile. Throws if the job is not admitted.
  HostJob(const JobShape& shape, uint64_t message_bytes, Admission& admission, Pool& pool);
  HostJob(const HostJob&) = delete;
  HostJob& operator=(const HostJob&) = delete;

  const JobShape& shape() const { return job_.shape; }

  std::span<std::byte> row_offsets() { return std::as_writable_bytes(std::span(row_offsets_)); }
  std::span<std::byte> row_k() { return std::as_writable_bytes(std::span(row_k_)); }
  std::span<std::byte> input(size_t column) { return inputs_[column]; }

  // Checks the offsets, sizes the results and cuts the slabs. Throws if the job cannot run.
  void plan();

  // This object must outlive the call of `on_done`.
  void start(std::stop_token stop, Pool::OnDone on_done);

  std::span<const std::byte> result(size_t column) const { return results_[column]; }
  std::span<const std::byte> indices() const { return indices_; }
  std::span<const std::byte> result_offsets() const { return std::as_bytes(std::span(result_offsets_)); }
  uint64_t result_bytes() const {
    return job_.result_count() * shape().result_width() + result_offsets().size();
  }

 private:
  Pool& pool_;
  const DeviceKind device_kind_;
  // Before the arrays, so that it is given back only when they are gone.
  const Admission::Reservation reservation_;
  Array<uint64_t> row_offsets_;
  Array<uint64_t> row_k_;
  std::vector<uint64_t> result_offsets_;
  std::vector<Bytes> inputs_;
  std::vector<Bytes> results_;
  Bytes indices_;
  Job job_;
  std::vector<Slab> slabs_;
};

}  // namespace sortwire::server

// An admitted job and the host memory that it uses, from its header to its last byte of result.
//
// Fill row_offsets() and row_k(), call plan(), and run the plan as each input() fills. An array that the
// request has in a buffer needs no filling.
#pragma once

#include <cstddef>
#include <list>
#include <optional>
#include <span>
#include <vector>

#include "kernels/core/job.h"
#include "kernels/cpu/array.h"
#include "server/jobs/admission.h"
#include "server/jobs/planner.h"
#include "server/memory/buffer.h"
#include "server/pool/pool.h"

namespace sortwire::server {

// Those of a job's arrays that are in buffers.
struct JobBuffers {
  // One for each column.
  std::vector<BufferRange> inputs;
  std::vector<BufferRange> results;
  BufferRange row_offsets;
  BufferRange row_k;
  BufferRange indices;
  BufferRange result_offsets;

  // Calls function(range, is_destination) for each that has a buffer.
  template <typename Function>
  void for_each(const Function& function) const {
    const auto visit = [&](const BufferRange& range, bool is_destination) {
      if (range.buffer) function(range, is_destination);
    };
    for (const BufferRange& range : inputs) visit(range, false);
    visit(row_offsets, false);
    visit(row_k, false);
    for (const BufferRange& range : results) visit(range, true);
    visit(indices, true);
    visit(result_offsets, true);
  }
};

// In a buffer that the request names, or else in memory of its own.
class HostArray {
 public:
  HostArray() = default;
  // Throws if the range is too short.
  HostArray(const BufferRange& range, uint64_t size);

  std::span<std::byte> bytes() const { return bytes_; }
  const Buffer* buffer() const { return buffer_; }

 private:
  const Buffer* buffer_ = nullptr;
  Bytes own_;
  std::span<std::byte> bytes_;
};

class AdmittedJob {
 public:
  // Throws if the job is not admitted. A call also holds some of the job's own arrays as messages, twice
  // over: up to `most_message_bytes` of them.
  AdmittedJob(const JobShape& shape, JobBuffers buffers, uint64_t most_message_bytes, Admission& admission,
              Pool& pool);
  AdmittedJob(const AdmittedJob&) = delete;
  AdmittedJob& operator=(const AdmittedJob&) = delete;

  const JobShape& shape() const { return plan_.job.shape; }

  std::span<std::byte> row_offsets() { return std::as_writable_bytes(std::span(row_offsets_)); }
  std::span<std::byte> row_k() { return std::as_writable_bytes(std::span(row_k_)); }
  const HostArray& input(size_t column) const { return inputs_[column]; }

  // Checks the offsets, sizes the results and cuts the slabs. Throws if the job cannot run.
  const Plan& plan();

  const HostArray& result(size_t column) const { return results_[column]; }
  const HostArray& indices() const { return indices_; }
  const HostArray& result_offsets() const { return returned_offsets_; }

 private:
  Admission& admission_;
  Pool& pool_;
  const JobBuffers buffers_;
  std::list<Buffer::Claim> claims_;
  Plan plan_;
  // Before the arrays, so that it is given back only when they are gone.
  const Admission::Reservation reservation_;
  // For the runs of split rows. Only the offsets show whether a ragged job has any.
  std::optional<Admission::Reservation> run_reservation_;
  Array<uint64_t> row_offsets_;
  Array<uint64_t> row_k_;
  std::vector<uint64_t> result_offsets_;
  std::vector<HostArray> inputs_;
  std::vector<HostArray> results_;
  HostArray indices_;
  HostArray returned_offsets_;
};

}  // namespace sortwire::server

// An admitted job and the host memory that it uses, from its header to its last byte of result.
//
// Fill the inputs that describe rows, call plan(), and run the plan as the other inputs fill. An array that
// the request has in a buffer needs no filling.
#pragma once

#include <cstddef>
#include <list>
#include <map>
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
using JobBuffers = std::map<ArrayId, BufferRange>;

// In a buffer that the request names, or else in memory of its own.
struct HostArray : JobArray {
  std::span<std::byte> memory;
  const Buffer* buffer = nullptr;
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

  std::span<const HostArray> inputs() const { return inputs_; }

  // Checks the offsets, sizes the results and cuts the slabs. Throws if the job cannot run.
  const Plan& plan();

  // Text has room for more than it may need, so this is only for a job that is plain, or has run.
  std::vector<HostArray> written_results() const;

 private:
  // Throws if its buffer is too short.
  HostArray find_memory(const JobArray& array);

  Admission& admission_;
  Pool& pool_;
  const JobBuffers buffers_;
  std::list<Buffer::Claim> claims_;
  Plan plan_;
  // Before the arrays, so that it is given back only when they are gone.
  const Admission::Reservation reservation_;
  // For the runs of split rows. Only the offsets show whether a ragged job has any.
  std::optional<Admission::Reservation> run_reservation_;
  std::vector<Bytes> own_;
  std::vector<uint64_t> result_offsets_;
  std::vector<HostArray> inputs_;
  std::vector<HostArray> results_;
};

}  // namespace sortwire::server

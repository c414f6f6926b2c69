// An admitted job and the host memory that it uses, from its header to its last byte of result.
//
// Fill the inputs that describe rows, call plan(), and run the plan as the other inputs fill. An array that
// the request has in a buffer needs no filling.
#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "kernels/core/job.h"
#include "kernels/cpu/array.h"
#include "server/jobs/planner.h"
#include "server/memory/admission.h"
#include "server/memory/buffer.h"
#include "server/pool/pool.h"

namespace sortwire::server {

using JobBuffers = std::map<ArrayId, BufferRange>;

// It lies in a buffer that the request names, or else in memory of its own.
struct HostArray : JobArray {
  std::span<std::byte> memory;
  const Buffer* buffer = nullptr;
};

struct PendingJob {
  // The call holds `call_bytes` for as long as the job lasts.
  PendingJob(const JobShape& shape, JobBuffers named_buffers, uint64_t call_bytes, uint64_t most_job_bytes,
             const Pool& pool);

  JobBuffers buffers;
  Plan plan;
  Admission::Need need;
  // The part of the need that is for the runs of split rows. Only the offsets show how much those really
  // take.
  uint64_t run_bytes;
};

class AdmittedJob {
 public:
  AdmittedJob(PendingJob job, std::shared_ptr<Admission::Reservation> reservation, Pool& pool);
  AdmittedJob(const AdmittedJob&) = delete;
  AdmittedJob& operator=(const AdmittedJob&) = delete;

  const JobShape& shape() const { return job_.plan.job.shape; }

  std::span<const HostArray> inputs() const { return inputs_; }

  // Checks the offsets, sizes the results and cuts the slabs. Throws if the job cannot run.
  const Plan& plan();

  // Text and groups have room for more than they may need, until trim_results() is called.
  std::span<const HostArray> results() const { return results_; }
  // The job must have run.
  void trim_results();

 private:
  // Throws if its buffer is too short.
  HostArray find_memory(const JobArray& array);

  Pool& pool_;
  // It comes before the arrays, so that it is given back only when they are gone.
  const std::shared_ptr<Admission::Reservation> reservation_;
  PendingJob job_;
  std::list<Buffer::Claim> claims_;
  std::vector<Bytes> own_;
  std::vector<uint64_t> result_offsets_;
  ResultSizes sizes_ = {};
  std::vector<HostArray> inputs_;
  std::vector<HostArray> results_;
};

}  // namespace sortwire::server

#include "kernels/c_api/decode.h"
#include "kernels/c_api/decode_sample.h"
#include "kernels/c_api/status.h"
#include "kernels/cpu/engine.h"
#include "kernels/cpu/sample.h"

using namespace sortwire;

#ifndef SORTWIRE_HAS_CPU
constexpr const char* kNoCpuBackend =
    "cannot run on the host, since this library was built without Highway and oneTBB";
#endif

int sortwire_run_on_host(const sortwire_job* job) {
  return c_api::to_status([&] {
    HostJob decoded = c_api::decode<Memory::kHost>(job);
    // Only the offsets tell how long the results are.
    c_api::check_arrays(decoded, decoded.shape.has_result_offsets() ? 0 : decoded.shape.max_result_count());
    RowShape& rows = decoded.shape.rows;
    if (rows.is_ragged) {
      const uint64_t longest = check_row_offsets({decoded.row_offsets, rows.count + 1}, rows.element_count);
      if (longest > rows.length)
        throw InvalidArgument("row_length is ", rows.length, ", but a row has ", longest, " keys");
      rows.length = longest;
    }
    if (decoded.shape.has_result_offsets()) {
      std::ranges::copy(top_k_offsets(decoded), job->result_offsets);
      c_api::check_arrays(decoded, decoded.result_count());
    }
#ifdef SORTWIRE_HAS_CPU
    cpu::run(decoded);
#else
    throw Error(kNoCpuBackend);
#endif
  });
}

int sortwire_sample_on_host(const sortwire_sample* sample) {
  return c_api::to_status([&] {
    const SampleJob job = c_api::decode_sample(sample);
    c_api::check_arrays(job, Memory::kHost);
#ifdef SORTWIRE_HAS_CPU
    cpu::sample(job);
#else
    throw Error(kNoCpuBackend);
#endif
  });
}

const char* sortwire_last_error(void) { return c_api::last_error.c_str(); }

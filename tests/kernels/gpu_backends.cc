#include <algorithm>

#include "kernels/c_api/sortwire.h"
#include "kernels/cuda/engine.h"
#include "tests/kernels/backends.h"
#include "tests/kernels/device_arrays.h"

namespace sortwire::test {
namespace {

class SplitScratch : public cuda::Scratch {
 public:
  explicit SplitScratch(DeviceArrays& arrays) : Scratch(DeviceSpan()), arrays_(arrays) {}

 private:
  std::byte* take_bytes(uint64_t bytes) override { return arrays_.allocate(bytes); }

  DeviceArrays& arrays_;
};

Answer run_within(const Case& given, const cuda::DeviceLimits& limits) {
  Answer answer = blank_answer(given);
  DeviceArrays device;
  DeviceJob job{given.shape,
                {},
                device.allocate(answer.indices.size()),
                device.upload(given.row_offsets),
                device.upload(answer.result_offsets)};
  for (size_t i = 0; i < given.columns.size(); ++i) {
    job.columns.push_back({device.upload(given.columns[i]), device.allocate(answer.columns[i].size())});
  }
  SplitScratch scratch(device);
  answer.kernels = cuda::enqueue(job, limits, scratch, nullptr).names();
  cuda::check(cudaDeviceSynchronize(), "run the kernels");
  for (size_t i = 0; i < given.columns.size(); ++i)
    DeviceArrays::download(answer.columns[i], job.columns[i].result);
  DeviceArrays::download(answer.indices, job.indices);
  return answer;
}

Blob with_gaps(const Blob& column, const RowShape& rows, uint64_t stride, uint64_t width) {
  Blob spaced(rows.count == 0 ? 0 : ((rows.count - 1) * stride + rows.length) * width);
  for (uint64_t row = 0; row < rows.count; ++row) {
    std::copy_n(column.data() + row * rows.length * width, rows.length * width,
                spaced.data() + row * stride * width);
  }
  return spaced;
}

uint64_t job_flags(const JobShape& shape) {
  const auto flag = [](bool is_set, uint64_t bit) { return is_set ? bit : 0; };
  return flag(shape.returns_keys, SORTWIRE_RETURN_KEYS) |
         flag(shape.index_type == IndexType::kU32, SORTWIRE_RETURN_U32_INDICES) |
         flag(shape.index_type == IndexType::kI64, SORTWIRE_RETURN_I64_INDICES) |
         flag(shape.rows.is_ragged, SORTWIRE_RAGGED_ROWS) | flag(shape.k.has_value(), SORTWIRE_TOP_K) |
         flag(shape.has_row_k, SORTWIRE_K_PER_ROW);
}

void check_status(int status) {
  if (status != SORTWIRE_OK) throw Error(sortwire_last_error());
}

}  // namespace

Answer run_on_gpu(const Case& given) { return run_within(given, cuda::current_device_limits()); }

Answer run_on_gpu_with_low_limits(const Case& given) {
  return run_within(given,
                    {.multiprocessors = 1, .shared_bytes_per_block = 64 * kKiB, .longest_narrow_row = 0});
}

Answer run_through_c_api(const Case& given, const StreamRunner& runner) {
  const JobShape& shape = given.shape;
  const RowShape& rows = shape.rows;
  const uint64_t stride = rows.is_ragged ? 0 : rows.length + rows.count % 4 * 19;
  // With a k for each row, a k of 0 means no cap.
  const uint64_t room = shape.has_row_k && shape.k == 0 ? rows.element_count : shape.max_result_count();
  DeviceArrays device;
  std::vector<sortwire_key_column> keys;
  std::vector<sortwire_value_column> values;
  std::vector<void*> results;
  for (size_t i = 0; i < shape.column_count(); ++i) {
    const uint64_t width = shape.width(i);
    const void* input = stride <= rows.length
                            ? device.upload(given.columns[i], width)
                            : device.upload(with_gaps(given.columns[i], rows, stride, width), width);
    results.push_back(device.allocate(shape.returns(i) ? room * width : 0, width));
    if (shape.is_key(i)) {
      const KeyOrder& order = shape.keys[i];
      keys.push_back({sizeof(sortwire_key_column), input, results[i], static_cast<uint32_t>(order.type),
                      static_cast<uint16_t>(order.direction), static_cast<uint16_t>(order.nans)});
    } else {
      values.push_back({sizeof(sortwire_value_column), input, results[i], width});
    }
  }
  Answer answer = blank_answer(given);
  const bool hides_longest = rows.is_ragged && rows.count % 2 == 0 && rows.element_count <= kLongestRowForU32;
  const sortwire_job job{
      .struct_size = sizeof(sortwire_job),
      .flags = job_flags(shape),
      .keys = keys.data(),
      .key_count = keys.size(),
      .values = values.data(),
      .value_count = values.size(),
      .row_count = rows.count,
      .row_length = hides_longest ? 0 : rows.length,
      .row_stride = stride,
      .row_offsets = device.upload(given.row_offsets),
      .element_count = rows.element_count,
      .k = shape.k.value_or(0),
      .row_k = device.upload(given.row_k),
      .indices = device.allocate(room * shape.index_width(), shape.index_width()),
      .result_offsets =
          reinterpret_cast<uint64_t*>(device.allocate(answer.result_offsets.size() * sizeof(uint64_t))),
  };
  size_t scratch_bytes = 0;
  check_status(sortwire_scratch_bytes(&job, &scratch_bytes));
  std::byte* scratch = device.allocate(scratch_bytes, 1);
  cuda::check(cudaDeviceSynchronize(), "prepare the arrays");
  runner([&](void* stream) { check_status(sortwire_enqueue(&job, scratch, scratch_bytes, stream)); });

  for (size_t i = 0; i < results.size(); ++i) DeviceArrays::download(answer.columns[i], results[i]);
  DeviceArrays::download(answer.indices, job.indices);
  DeviceArrays::download(answer.result_offsets, job.result_offsets);
  return answer;
}

}  // namespace sortwire::test

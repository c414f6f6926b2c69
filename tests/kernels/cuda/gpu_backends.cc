#include "kernels/cuda/engine.h"
#include "tests/kernels/c_api/c_api_job.h"
#include "tests/kernels/cuda/device_arrays.h"

namespace sortwire::test {
namespace {

class SplitScratch : public cuda::Scratch {
 public:
  explicit SplitScratch(DeviceArrays& arrays) : Scratch(DeviceSpan()), arrays_(arrays) {}

 private:
  std::byte* take_bytes(uint64_t bytes) override { return arrays_.allocate(bytes); }

  DeviceArrays& arrays_;
};

}  // namespace

Answer run_within(const Case& given, const cuda::DeviceLimits& limits) {
  Answer answer = blank_answer(given);
  DeviceArrays device;
  const uint64_t room = given.shape.max_result_count();
  DeviceJob job{given.shape,
                {},
                device.allocate(room * given.shape.index_width()),
                device.upload(given.row_offsets),
                device.upload(answer.result_offsets),
                nullptr,
                device.upload(given.lengths),
                device.upload(answer.group_offsets),
                reinterpret_cast<ResultSizes*>(device.upload(answer.sizes))};
  const uint64_t key_room = given.shape.groups.count.value_or(room);
  for (size_t i = 0; i < given.columns.size(); ++i) {
    job.columns.push_back({device.upload(given.columns[i]),
                           device.allocate(given.shape.returns(i) ? key_room * given.shape.width(i) : 0)});
  }
  for (const auto& [i, bitmap] : given.validity) {
    job.columns[i].validity = device.upload(bitmap);
    job.columns[i].result_validity = reinterpret_cast<uint8_t*>(device.allocate(bitmap_bytes(room)));
  }
  SplitScratch scratch(device);
  answer.kernels = cuda::enqueue(job, limits, scratch, nullptr).names();
  cuda::check(cudaDeviceSynchronize(), "run the kernels");
  for (size_t i = 0; i < given.columns.size(); ++i)
    DeviceArrays::download(answer.columns[i], job.columns[i].result);
  for (auto& [i, bitmap] : answer.of_keys.validity)
    DeviceArrays::download(bitmap, job.columns[i].result_validity);
  DeviceArrays::download(answer.indices, job.indices);
  DeviceArrays::download(answer.group_offsets, job.group_offsets);
  DeviceArrays::download(answer.sizes, job.sizes);
  trim(given, answer);
  return answer;
}

Answer run_on_gpu(const Case& given) { return run_within(given, cuda::current_device_limits()); }

Answer run_on_gpu_with_low_limits(const Case& given) {
  return run_within(given, {.multiprocessors = 1,
                            .shared_bytes_per_block = 64 * kKiB,
                            .longest_narrow_row = 0,
                            .most_buckets = 16});
}

Answer run_through_c_api(const Case& given, const StreamRunner& runner) {
  return run_as_struct<DeviceArrays>(given, [&](const sortwire_job& job, DeviceArrays& device) {
    size_t scratch_bytes = 0;
    check_status(sortwire_scratch_bytes(&job, &scratch_bytes));
    std::byte* scratch = device.allocate(scratch_bytes, 1);
    cuda::check(cudaDeviceSynchronize(), "prepare the arrays");
    runner([&](void* stream) { check_status(sortwire_enqueue(&job, scratch, scratch_bytes, stream)); });
  });
}

std::vector<Draw> sample_through_c_api(const SampleCase& given, const StreamRunner& runner) {
  return sample_as_struct<DeviceArrays>(given, [&](const sortwire_sample& sample, DeviceArrays& device) {
    size_t scratch_bytes = 0;
    check_status(sortwire_sample_scratch_bytes(&sample, &scratch_bytes));
    std::byte* scratch = device.allocate(scratch_bytes, 1);
    cuda::check(cudaDeviceSynchronize(), "prepare the arrays");
    runner([&](void* stream) {
      check_status(sortwire_enqueue_sample(&sample, scratch, scratch_bytes, stream));
    });
  });
}

std::vector<Draw> sample_with_low_limits(const SampleCase& given) {
  return sample_as_struct<DeviceArrays>(given, [&](const sortwire_sample& sample, DeviceArrays& device) {
    const auto setting = [](const sortwire_setting* own) {
      return Setting{own->value, own->per_row, KeyType::kF64, own->type != 0};
    };
    const SampleJob job{static_cast<const std::byte*>(sample.logits),
                        given.type,
                        sample.row_count,
                        static_cast<uint32_t>(sample.row_length),
                        sample.row_length,
                        setting(sample.uniform),
                        setting(sample.temperature),
                        setting(sample.top_k),
                        setting(sample.top_p),
                        setting(sample.min_p),
                        sample.indices,
                        sample.probabilities,
                        sample.kept};
    SplitScratch scratch(device);
    cuda::enqueue_sample(job, {.multiprocessors = 1, .shared_bytes_per_block = 64 * kKiB}, scratch, nullptr);
    cuda::check(cudaDeviceSynchronize(), "run the kernels");
  });
}

}  // namespace sortwire::test

// Jobs of every size, far beyond what the emulator could run. Their launches are looked at, and not made.

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include "kernels/cuda/engine.h"
#include "tests/kernels/cuda/gpu_models.h"

namespace sortwire::test {
namespace {

// It has pieces for any job, and none of them may be touched.
class ImaginaryScratch : public cuda::Scratch {
 public:
  ImaginaryScratch() : Scratch(DeviceSpan()) {}

 private:
  std::byte* take_bytes(uint64_t /*bytes*/) override { return &nothing_; }

  alignas(kAlignment) std::byte nothing_{};
};

void for_each_shape(const std::function<void(const JobShape&)>& check) {
  for (const KeyType type : {KeyType::kI8, KeyType::kBF16, KeyType::kF32, KeyType::kF64}) {
    for (const uint64_t rows : {1, 100, 100'000}) {
      for (uint64_t length = 1; rows * length < uint64_t{1} << 34; length += 1 + length / 3) {
        for (uint64_t k = length; k != 0; k /= 3) {
          for (const Selection& selection :
               {Selection{k}, Selection{k, 0, true}, Selection{k, (length - k) / 2}}) {
            check({.keys = {{type}},
                   .rows = RowShape::equal(rows, length),
                   .selection = selection,
                   .index_type = IndexType::kI64});
          }
        }
      }
    }
  }
}

void for_each_job(const std::function<void(const JobShape&, const GpuModel&)>& check) {
  for (const GpuModel& model : kGpuModels)
    for_each_shape([&](const JobShape& shape) { check(shape, model); });
}

std::string describe(const JobShape& shape, const GpuModel& model) {
  return concat(model.name, ": ", shape.rows.count, " x ", shape.rows.length, " of ",
                name_of(shape.keys[0].type), ", k = ", shape.result_length(), " from ",
                shape.selection.start);
}

TEST(LaunchTest, EveryLaunchIsOneThatItsGpuAccepts) {
  for_each_job([](const JobShape& shape, const GpuModel& model) {
    if (testing::Test::HasFailure()) return;
    int launches = 0;
    emulator::instead_of_running = [&](const cudaLaunchConfig_t& launch) {
      ++launches;
      EXPECT_LE(launch.dynamicSmemBytes, model.limits.shared_bytes_per_block) << describe(shape, model);
      EXPECT_TRUE(launch.blockDim.x % 32 == 0 && launch.blockDim.x >= 32 && launch.blockDim.x <= 1024)
          << describe(shape, model);
      EXPECT_TRUE(launch.gridDim.x >= 1 && launch.gridDim.x <= INT32_MAX) << describe(shape, model);
    };
    ImaginaryScratch scratch;
    cuda::enqueue({shape}, model.limits, scratch, nullptr);
    emulator::instead_of_running = nullptr;
    EXPECT_GT(launches, 0);
  });
}

TEST(LaunchTest, LessThanATenthOfARowIsAlwaysSelected) {
  for_each_job([](const JobShape& shape, const GpuModel& model) {
    if (testing::Test::HasFailure() || 10 * shape.result_length() >= shape.rows.length) return;
    cuda::Scratch counter;
    const KernelSet kernels = cuda::enqueue({shape}, model.limits, counter, nullptr);
    EXPECT_TRUE(kernels.has(Kernel::kWarpSelect) || kernels.has(Kernel::kBlockSelect) ||
                kernels.has(Kernel::kTournament) || kernels.has(Kernel::kDeviceSelect))
        << describe(shape, model);
  });
}

}  // namespace
}  // namespace sortwire::test

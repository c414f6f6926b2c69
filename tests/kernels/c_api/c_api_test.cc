// Checks of the C API's arguments. They come before any use of the device, so they run on the emulator.

#include <gmock/gmock.h>

#include <array>
#include <functional>
#include <numeric>
#include <vector>

#include "kernels/c_api/sortwire.h"

namespace {

struct Call {
  std::array<float, 8> keys{};
  std::array<uint32_t, 8> indices{};
  sortwire_key_column column{sizeof(sortwire_key_column), keys.data(), nullptr, SORTWIRE_F32};
  sortwire_job job{.struct_size = sizeof(sortwire_job),
                   .flags = SORTWIRE_RETURN_U32_INDICES,
                   .keys = &column,
                   .key_count = 1,
                   .row_count = 2,
                   .row_length = 4,
                   .indices = indices.data()};
};

void expect_refusal(const std::string& cause, const std::function<void(Call&)>& spoil) {
  Call call;
  ASSERT_EQ(sortwire_enqueue(&call.job, nullptr, 0, nullptr), SORTWIRE_OK);
  spoil(call);
  EXPECT_EQ(sortwire_enqueue(&call.job, nullptr, 0, nullptr), SORTWIRE_INVALID_ARGUMENT) << cause;
  EXPECT_THAT(sortwire_last_error(), testing::HasSubstr(cause));
}

TEST(CApiTest, RefusesBadDescriptions) {
  expect_refusal("struct_size is 8", [](Call& call) { call.job.struct_size = 8; });
  expect_refusal("key_count is 0", [](Call& call) { call.job.key_count = 0; });
  expect_refusal("keys[0].type is 0", [](Call& call) { call.column.type = 0; });
  expect_refusal("no job's flags", [](Call& call) { call.job.flags |= SORTWIRE_DESCENDING; });
  expect_refusal("keys[0].direction is 256", [](Call& call) { call.column.direction = SORTWIRE_TOP_K; });
  expect_refusal("only sortwire_run_on_host", [](Call& call) { call.column.type = SORTWIRE_TEXT; });
  expect_refusal("keys[0].null_order is 3", [](Call& call) { call.column.null_order = 3; });
  expect_refusal("keys[0].validity is null",
                 [](Call& call) { call.column.null_order = SORTWIRE_NULLS_LAST; });
  expect_refusal("no keys or indices", [](Call& call) { call.job.flags = 0; });
  expect_refusal("both u32 and i64", [](Call& call) { call.job.flags |= SORTWIRE_RETURN_I64_INDICES; });
  expect_refusal("start is 1", [](Call& call) { call.job.start = 1; });
  expect_refusal("SORTWIRE_UNSORTED without", [](Call& call) { call.job.flags |= SORTWIRE_UNSORTED; });
  expect_refusal("not for ragged rows",
                 [](Call& call) { call.job.flags |= SORTWIRE_ROW_LENGTHS | SORTWIRE_RAGGED_ROWS; });
  expect_refusal("overflow", [](Call& call) { call.job.row_count = UINT64_MAX; });
  expect_refusal("too long for u32", [](Call& call) { call.job.row_length = uint64_t{1} << 33; });
}

TEST(CApiTest, RefusesBadConditions) {
  const auto expect_refused = [](const std::string& cause,
                                 const std::function<void(sortwire_condition&)>& spoil) {
    const std::array constants = {1.0, 2.0};
    sortwire_condition condition{sizeof(sortwire_condition), 0, SORTWIRE_LESS, SORTWIRE_F64,
                                 constants.data(),           1};
    spoil(condition);
    expect_refusal(cause, [&](Call& call) {
      call.job.where = &condition;
      call.job.condition_count = 1;
    });
  };
  expect_refused("where is only for a top-k", [](auto& /*condition*/) {});
  expect_refused("where[0].column is 1", [](auto& condition) { condition.column = 1; });
  expect_refused("where[0].comparison is 257", [](auto& condition) { condition.comparison = 257; });
  expect_refused("where[0].constant_type is 0", [](auto& condition) { condition.constant_type = 0; });
  expect_refused("where[0].constants is null", [](auto& condition) { condition.constants = nullptr; });
  expect_refused("where[0] has 2 constants", [](auto& condition) { condition.constant_count = 2; });
  expect_refused("the limit is 262144", [](auto& condition) { condition.constant_count = UINT64_MAX; });
  expect_refusal("keys[0] has no direction",
                 [](Call& call) { call.column.direction = SORTWIRE_NO_DIRECTION; });
}

TEST(CApiTest, RefusesBadGroupsAndRanks) {
  const auto expect_refused = [](const std::string& cause, const std::function<void(Call&)>& spoil) {
    expect_refusal(cause, [&](Call& call) {
      call.job.row_count = call.job.group_columns = 1;
      spoil(call);
    });
  };
  const auto count = [](Call& call, uint32_t type, uint64_t groups) {
    call.job.flags |= SORTWIRE_GROUP_COUNT;
    call.job.group_count = groups;
    call.column.type = type;
  };
  expect_refused("group_offsets is null", [](Call& /*call*/) {});
  expect_refused("in one row", [](Call& call) { call.job.row_count = 2; });
  expect_refused("expected all of the 1", [](Call& call) { call.job.group_columns = 2; });
  expect_refused("expected fewer than the 1", [](Call& call) { call.job.flags |= SORTWIRE_TOP_K; });
  expect_refused("lacks SORTWIRE_GROUP_COUNT", [](Call& call) { call.job.group_count = 3; });
  expect_refused("column of integers", [&](Call& call) { count(call, SORTWIRE_F32, 3); });
  expect_refused("only up to 127", [&](Call& call) { count(call, SORTWIRE_I8, 129); });
  expect_refused("the limit is", [&](Call& call) { count(call, SORTWIRE_U64, UINT64_MAX); });
  expect_refusal("ties is 7", [](Call& call) { call.job.ties = 7; });
  expect_refusal("with no k", [](Call& call) {
    call.job.ties = SORTWIRE_TIES_MIN;
    call.job.flags |= SORTWIRE_TOP_K;
  });
  expect_refusal("too long for ranks of 32 bits", [](Call& call) {
    call.job.ties = SORTWIRE_TIES_AVERAGE;
    call.job.row_length = (1 << 23) + 1;
  });
}

TEST(CApiTest, AJobThatEndsBeforeWhereHasNoConditions) {
  Call call;
  call.job.struct_size = offsetof(sortwire_job, where);
  call.job.condition_count = 1;
  EXPECT_EQ(sortwire_enqueue(&call.job, nullptr, 0, nullptr), SORTWIRE_OK);
}

TEST(CApiTest, RefusesBadArrays) {
  expect_refusal("indices is null", [](Call& call) { call.job.indices = nullptr; });
  expect_refusal("keys[0].result is null", [](Call& call) { call.job.flags |= SORTWIRE_RETURN_KEYS; });
  expect_refusal("row_offsets is null", [](Call& call) { call.job.flags |= SORTWIRE_RAGGED_ROWS; });
  expect_refusal("lengths is null", [](Call& call) { call.job.flags |= SORTWIRE_ROW_LENGTHS; });
  expect_refusal("not aligned to 4",
                 [](Call& call) { call.column.input = reinterpret_cast<char*>(call.keys.data()) + 1; });
  expect_refusal("indices overlaps keys[0].input", [](Call& call) { call.job.indices = &call.keys[7]; });
}

TEST(CApiTest, RefusesBadSamples) {
  const auto expect_refused = [](const std::string& cause,
                                 const std::function<void(sortwire_sample&, sortwire_setting&)>& spoil) {
    std::array<int64_t, 4> memory{};
    sortwire_setting uniform{sizeof(sortwire_setting)};
    sortwire_sample sample{.struct_size = sizeof(sortwire_sample),
                           .logits = memory.data(),
                           .type = SORTWIRE_F32,
                           .row_count = 1,
                           .row_length = 2,
                           .uniform = &uniform,
                           .indices = &memory[1],
                           .probabilities = reinterpret_cast<float*>(&memory[2]),
                           .kept = &memory[3]};
    spoil(sample, uniform);
    EXPECT_EQ(sortwire_enqueue_sample(&sample, nullptr, 0, nullptr), SORTWIRE_INVALID_ARGUMENT) << cause;
    EXPECT_THAT(sortwire_last_error(), testing::HasSubstr(cause));
  };
  expect_refused("scratch_bytes is 0", [](auto& /*sample*/, auto& /*uniform*/) {});
  expect_refused("type is 12", [](auto& sample, auto& /*uniform*/) { sample.type = SORTWIRE_F64; });
  expect_refused("fewer than 2^31", [](auto& sample, auto& /*uniform*/) { sample.row_length = UINT64_MAX; });
  expect_refused("uniform is null", [](auto& sample, auto& /*uniform*/) { sample.uniform = nullptr; });
  expect_refused("overlaps", [](auto& sample, auto& /*uniform*/) { sample.kept = sample.indices; });
  expect_refused("uniform is 1", [](auto& /*sample*/, auto& uniform) { uniform.value = 1; });
  expect_refused("uniform.type is 9", [](auto& /*sample*/, auto& uniform) { uniform.type = SORTWIRE_F16; });
  expect_refused("uniform.per_row is null",
                 [](auto& /*sample*/, auto& uniform) { uniform.type = SORTWIRE_F32; });
}

TEST(CApiTest, TransposesEachMatrix) {
  for (const auto& [rows, columns] : {std::pair(1, 1), std::pair(33, 70), std::pair(64, 5)}) {
    std::vector<uint16_t> input(size_t{3} * rows * columns);
    std::iota(input.begin(), input.end(), 0);
    std::vector<uint16_t> expected(input.size());
    for (const int i : input)
      expected[(i / columns / rows * columns + i % columns) * rows + i / columns % rows] = i;
    std::vector<uint16_t> result(input.size());
    ASSERT_EQ(sortwire_enqueue_transpose(input.data(), result.data(), 3, rows, columns, 2, nullptr),
              SORTWIRE_OK);
    EXPECT_EQ(result, expected);
  }
}

TEST(CApiTest, RefusesBadTransposes) {
  std::array<uint64_t, 8> memory{};
  const auto refusal = [&](size_t offset, uint64_t count, uint64_t width) -> std::string {
    void* result = reinterpret_cast<char*>(memory.data()) + offset;
    const int status = sortwire_enqueue_transpose(memory.data(), result, count, 2, 2, width, nullptr);
    return status == SORTWIRE_INVALID_ARGUMENT ? sortwire_last_error() : "";
  };
  EXPECT_THAT(refusal(32, 1, 3), testing::HasSubstr("width is 3"));
  EXPECT_THAT(refusal(32, UINT64_MAX, 4), testing::HasSubstr("overflow"));
  EXPECT_THAT(refusal(18, 1, 4), testing::HasSubstr("not aligned to 4"));
  EXPECT_THAT(refusal(12, 1, 4), testing::HasSubstr("overlaps"));
}

TEST(CApiTest, RefusesTooLittleScratch) {
  std::array<uint64_t, 3> offsets{};
  expect_refusal("scratch_bytes is 0", [&](Call& call) {
    call.job.flags |= SORTWIRE_RAGGED_ROWS;
    call.job.row_offsets = offsets.data();
    call.job.element_count = 8;
  });
}

}  // namespace

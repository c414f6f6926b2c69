#include "kernels/c_api/decode_sample.h"

#include <array>
#include <cmath>

#include "kernels/c_api/structs.h"

namespace sortwire::c_api {
namespace {

struct SettingRule {
  const char* name;
  const sortwire_setting* sortwire_sample::* source;
  Setting SampleJob::* target;
  const char* expected;
  bool (*allows)(double);

  void check(double value, const std::string& subscript) const {
    if (!allows(value)) throw InvalidArgument(name, subscript, " is ", value, "; expected ", expected);
  }
};

bool is_fraction(double value) { return value >= 0 && value <= 1; }

constexpr auto kSettingRules = std::to_array<SettingRule>({
    {"uniform", &sortwire_sample::uniform, &SampleJob::uniform, "0 or more, and less than 1",
     [](double value) { return value >= 0 && value < 1; }},
    {"temperature", &sortwire_sample::temperature, &SampleJob::temperature, "0 or more",
     [](double value) { return value >= 0; }},
    {"top_k", &sortwire_sample::top_k, &SampleJob::top_k, "a whole number",
     [](double value) { return value == std::floor(value); }},
    {"top_p", &sortwire_sample::top_p, &SampleJob::top_p, "0 to 1", is_fraction},
    {"min_p", &sortwire_sample::min_p, &SampleJob::min_p, "0 to 1", is_fraction},
});

Setting decode_setting(const sortwire_setting& source, const SettingRule& rule) {
  if (source.type == 0 && source.per_row == nullptr) {
    rule.check(source.value, "");
    return {source.value};
  }
  if (source.type != SORTWIRE_F32 && source.type != SORTWIRE_F64 && source.type != SORTWIRE_I32 &&
      source.type != SORTWIRE_I64) {
    throw InvalidArgument(rule.name, ".type is ", source.type,
                          "; expected SORTWIRE_F32, SORTWIRE_F64, SORTWIRE_I32 or SORTWIRE_I64");
  }
  return {0, source.per_row, static_cast<KeyType>(source.type), true};
}

}  // namespace

SampleJob decode_sample(const sortwire_sample* sample) {
  const sortwire_sample& source = read_struct(sample, 0, "sample");
  if (source.type != SORTWIRE_F32 && source.type != SORTWIRE_F16 && source.type != SORTWIRE_BF16)
    throw InvalidArgument("type is ", source.type, "; expected SORTWIRE_F32, SORTWIRE_F16 or SORTWIRE_BF16");
  if (std::max(source.row_count, source.row_length) > SampleJob::kLongestRow ||
      source.row_count * source.row_length > SampleJob::kMostLogits) {
    throw InvalidArgument("there are ", source.row_count, " rows of ", source.row_length,
                          " logits; expected fewer than 2^31 of each, and at most 2^38 in all");
  }
  SampleJob job{.logits = static_cast<const std::byte*>(source.logits),
                .type = static_cast<KeyType>(source.type),
                .row_count = source.row_count,
                .row_length = static_cast<uint32_t>(source.row_length),
                .row_stride = source.row_stride == 0 ? source.row_length : source.row_stride,
                .indices = source.indices,
                .probabilities = source.probabilities,
                .kept = source.kept};
  if (source.uniform == nullptr) throw InvalidArgument("uniform is null");
  for (const SettingRule& rule : kSettingRules) {
    if (const sortwire_setting* setting = source.*rule.source)
      job.*rule.target = decode_setting(read_struct(setting, 0, rule.name), rule);
  }
  return job;
}

void check_arrays(const SampleJob& job, Memory memory, DeviceSpan scratch) {
  const uint64_t rows = job.row_count;
  const uint64_t width = width_of(job.type);
  const uint64_t extent =
      rows == 0 ? 0 : checked_add(checked_multiply(rows - 1, job.row_stride), job.row_length);
  ArrayCheck check;
  check.add(job.logits, checked_multiply(extent, width), "logits", width, false);
  check.add(job.indices, rows * sizeof(int64_t), "indices", sizeof(int64_t), true);
  check.add(job.probabilities, rows * sizeof(float), "probabilities", sizeof(float), true);
  check.add(job.kept, rows * sizeof(int64_t), "kept", sizeof(int64_t), true);
  check.add(scratch.data, scratch.size, "scratch", 1, true);
  for (const SettingRule& rule : kSettingRules) {
    const Setting& setting = job.*rule.target;
    if (!setting.has_array) continue;
    check.add(setting.per_row, rows * width_of(setting.type), concat(rule.name, ".per_row"),
              width_of(setting.type), false);
    for (uint64_t i = 0; i < rows && memory == Memory::kHost; ++i) {
      if (!rule.allows(setting.at(i))) rule.check(setting.at(i), concat('[', i, ']'));
    }
  }
  check.run();
}

}  // namespace sortwire::c_api

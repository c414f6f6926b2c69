#include "tests/kernels/backends.h"

namespace sortwire::test {

Answer blank_answer(const Case& given) {
  constexpr std::byte kPoison{0xcd};
  const JobShape& shape = given.shape;
  Answer answer;
  if (shape.has_result_offsets()) {
    answer.result_offsets =
        top_k_offsets({.shape = shape,
                       .row_offsets = shape.rows.is_ragged ? given.row_offsets.data() : nullptr,
                       .row_k = given.row_k.data()});
  }
  const uint64_t entries =
      shape.has_result_offsets() ? answer.result_offsets.back() : shape.max_result_count();
  const uint64_t count = shape.groups.count.value_or(entries);
  answer.group_offsets.assign(shape.has_groups() ? count + 1 : 0, 0xcd);
  answer.sizes.assign(shape.reports_sizes() ? 2 : 0, 0xcd);
  for (size_t i = 0; i < shape.column_count(); ++i) {
    answer.columns.emplace_back(!shape.returns(i)  ? 0
                                : shape.is_text(i) ? given.columns[i].size()
                                                   : count * shape.width(i),
                                kPoison);
    if (shape.returns(i) && shape.is_text(i)) answer.of_keys.text_offsets[i].assign(count + 1, 0xcd);
    if (shape.returns(i) && shape.has_nulls(i) && !shape.groups.count)
      answer.of_keys.validity[i].assign(bitmap_bytes(count), 0xcd);
  }
  answer.indices.assign(entries * shape.index_width(), kPoison);
  return answer;
}

void trim(const Case& given, Answer& answer) {
  const JobShape& shape = given.shape;
  if (shape.reports_sizes()) {
    const uint64_t count = answer.sizes[shape.selection.k ? 1 : 0];
    answer.group_offsets.resize(answer.sizes[0] + 1);
    answer.indices.resize(answer.sizes[1] * shape.index_width());
    for (auto& [i, offsets] : answer.of_keys.text_offsets) offsets.resize(count + 1);
    for (auto& [i, bitmap] : answer.of_keys.validity) bitmap.resize(bitmap_bytes(count));
    for (size_t i = 0; i < shape.column_count(); ++i) {
      if (shape.returns(i) && !shape.is_text(i)) answer.columns[i].resize(count * shape.width(i));
    }
  }
  for (const auto& [i, offsets] : answer.of_keys.text_offsets) answer.columns[i].resize(offsets.back());
}

HostJob host_job(const Case& given, Answer& answer) {
  HostJob job{given.shape, {}, answer.indices.data()};
  for (size_t i = 0; i < given.columns.size(); ++i)
    job.columns.push_back({given.columns[i].data(), answer.columns[i].data()});
  for (const auto& [i, offsets] : given.text_offsets) job.columns[i].text_offsets = offsets.data();
  for (const auto& [i, bitmap] : given.validity) job.columns[i].validity = bitmap.data();
  for (auto& [i, offsets] : answer.of_keys.text_offsets) job.columns[i].result_text_offsets = offsets.data();
  for (auto& [i, bitmap] : answer.of_keys.validity) job.columns[i].result_validity = bitmap.data();
  if (given.shape.rows.is_ragged) job.row_offsets = given.row_offsets.data();
  job.row_k = given.row_k.data();
  if (given.shape.selection.has_lengths) job.lengths = given.lengths.data();
  if (given.shape.has_result_offsets()) job.result_offsets = answer.result_offsets.data();
  job.group_offsets = answer.group_offsets.data();
  job.sizes = reinterpret_cast<ResultSizes*>(answer.sizes.data());
  return job;
}

}  // namespace sortwire::test

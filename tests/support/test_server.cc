#include "tests/support/test_server.h"

#include <thread>

namespace sortwire::test {

Request request_for(const Case& given) {
  const JobShape& shape = given.shape;
  Request request{
      .rows = shape.rows.is_ragged ? Rows::ragged(given.row_offsets) : Rows::of_length(shape.rows.length),
      .returns_keys = shape.returns_keys,
      .index_type = shape.index_type,
      .start = shape.selection.start,
      .sorted = !shape.selection.is_unsorted,
      .groups = shape.groups,
      .ties = shape.ties};
  if (shape.selection.has_lengths) request.lengths = given.lengths;
  if (shape.selection.has_row_k) {
    request.row_k = given.row_k;
  } else {
    request.k = shape.selection.k;
  }
  for (size_t i = 0; i < shape.column_count(); ++i) {
    if (shape.is_key(i)) {
      request.keys.push_back({shape.keys[i], given.columns[i]});
    } else {
      request.values.push_back({shape.width(i), given.columns[i]});
    }
  }
  for (const auto& [i, offsets] : given.text_offsets) request.keys[i].text_offsets = offsets;
  for (const auto& [i, bitmap] : given.validity) request.keys[i].validity = bitmap;
  for (const auto& [column, comparison, constants] : given.where)
    request.where.push_back({request.keys[column], comparison, constants});
  request.keys.resize(shape.order_count());
  return request;
}

Answer answer_of(const Case& given, const Result& result) {
  Answer answer{.indices = to_blob(result.indices),
                .result_offsets = {result.row_offsets.begin(), result.row_offsets.end()},
                .kernels = {result.report.kernels.begin(), result.report.kernels.end()},
                .group_offsets = {result.group_offsets.begin(), result.group_offsets.end()}};
  for (const Bytes& keys : result.keys) answer.columns.push_back(to_blob(keys));
  answer.columns.resize(given.shape.keys.size());
  for (const Bytes& values : result.values) answer.columns.push_back(to_blob(values));
  for (size_t i = 0; i < result.keys.size(); ++i) {
    if (given.shape.is_text(i)) answer.of_keys.text_offsets[i] = from_blob<uint64_t>(result.text_offsets[i]);
    if (given.shape.has_nulls(i) && !given.shape.groups.count)
      answer.of_keys.validity[i] = from_blob<uint8_t>(result.validity[i]);
  }
  return answer;
}

Case random_floats(uint64_t rows, uint64_t length) {
  Random random(rows);
  return Case::argsort({KeyType::kF32}, make_keys(KeyType::kF32, Pattern::kRandomBits, rows * length, random),
                       rows);
}

bool eventually(const std::function<bool()>& condition) {
  for (int i = 0; i < 4000; ++i) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

}  // namespace sortwire::test

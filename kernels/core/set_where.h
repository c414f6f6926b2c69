// Checks a request's conditions, and turns them into ranges of bits.
//
// The values that meet a condition are ranges of steps along the column's NumberLine. NaN has the step after
// the last number.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kernels/core/job_shape.h"
#include "kernels/core/number_line.h"

namespace sortwire {
namespace where_detail {

using Step = NumberLine::Step;
// They include both of their ends, rise, and do not touch.
using Steps = std::vector<std::pair<Step, Step>>;

inline Steps tidied(Steps given) {
  std::ranges::sort(given);
  Steps steps;
  for (const auto& [low, high] : given) {
    if (low > high) continue;
    if (steps.empty() || low > steps.back().second + 1) steps.emplace_back(low, high);
    steps.back().second = std::max(steps.back().second, high);
  }
  return steps;
}

inline Steps all_but(const Steps& steps, Step first, Step last) {
  Steps others;
  for (const auto& [low, high] : steps) others.emplace_back(std::exchange(first, high + 1), low - 1);
  others.emplace_back(first, last);
  return tidied(std::move(others));
}

// A constant's floor and ceiling. They are equal if the column's type has it.
struct Place {
  Step floor;
  Step ceiling;
  bool is_nan = false;
};

inline Steps steps_that_fail(Comparison comparison, const std::vector<Place>& places, Step first, Step last,
                             bool has_nan) {
  using enum Comparison;
  const Step end = has_nan ? last + 1 : last;
  Steps steps;
  for (const auto& [floor, ceiling, is_nan] : places) {
    // NaN equals nothing, but a list can hold it.
    if (is_nan) {
      if (comparison == kIn || comparison == kNotIn) steps.emplace_back(last + 1, end);
    } else if (comparison == kLess || comparison == kLessOrEqual) {
      steps.emplace_back(first, comparison == kLess ? ceiling - 1 : floor);
    } else if (comparison == kGreater || comparison == kGreaterOrEqual) {
      steps.emplace_back(comparison == kGreater ? floor + 1 : ceiling, last);
    } else {
      steps.emplace_back(ceiling, floor);
    }
  }
  steps = tidied(std::move(steps));
  return comparison == kNotEqual || comparison == kNotIn ? steps : all_but(steps, first, end);
}

inline std::vector<std::string> texts_of(const Constants& constants) {
  std::vector<std::string> texts;
  const auto* bytes = reinterpret_cast<const char*>(constants.bytes.data());
  for (size_t i = 1; i < constants.text_offsets.size(); ++i)
    texts.emplace_back(bytes + constants.text_offsets[i - 1], bytes + constants.text_offsets[i]);
  return texts;
}

inline std::vector<Place> places_of(const Constants& constants, const std::vector<std::string>& in_order) {
  std::vector<Place> places;
  for (const std::string& text : texts_of(constants)) {
    const Step step = 2 * (std::ranges::lower_bound(in_order, text) - in_order.begin()) + 1;
    places.push_back({step, step});
  }
  return places;
}

inline std::vector<Place> places_of(const Constants& constants, const NumberLine& line) {
  std::vector<Place> places;
  for (size_t i = 0; i < constants.bytes.size(); i += width_of(constants.type)) {
    const NumberLine::Number number = NumberLine(constants.type).read(&constants.bytes[i]);
    places.push_back(std::isnan(number) ? Place{0, 0, true}
                                        : Place{line.floor(number), line.ceiling(number)});
  }
  return places;
}

inline Steps bits_of(const Steps& steps, const NumberLine& line) {
  const Step sign = line.sign_bit();
  Steps bits;
  for (const auto& [low, high] : steps) {
    const Step least_positive = std::max<Step>(low, 0);
    if (!line.is_float()) {
      bits.emplace_back(least_positive, high);
      bits.emplace_back(2 * sign + low, 2 * sign + std::min<Step>(high, -1));
      continue;
    }
    // Zero has both signs. So has NaN, which is every magnitude past the last.
    const bool has_nan = high > line.last();
    bits.emplace_back(least_positive, has_nan ? sign - 1 : high);
    bits.emplace_back(sign - std::min<Step>(high, 0), sign - low);
    if (has_nan) bits.emplace_back(sign + line.last() + 1, 2 * sign - 1);
  }
  return tidied(std::move(bits));
}

inline Where::Test test_of(size_t column, KeyType type,
                           const std::vector<const Where::Condition*>& conditions) {
  Where::Test test{column};
  const bool is_text = type == KeyType::kText;
  for (const auto* condition : conditions)
    std::ranges::move(texts_of(condition->constants), std::back_inserter(test.texts));
  std::ranges::sort(test.texts);
  test.texts.erase(std::ranges::unique(test.texts).begin(), test.texts.end());

  const NumberLine line(is_text ? KeyType::kU64 : type);
  Steps failing;
  for (const auto* condition : conditions) {
    const Constants& constants = condition->constants;
    const auto places = is_text ? places_of(constants, test.texts) : places_of(constants, line);
    std::ranges::copy(
        steps_that_fail(condition->comparison, places, line.first(), line.last(), line.is_float()),
        std::back_inserter(failing));
  }
  const Steps meeting = all_but(tidied(failing), line.first(), line.last() + (line.is_float() ? 1 : 0));
  for (const auto& [low, high] : bits_of(meeting, line))
    test.ranges.push_back({static_cast<uint64_t>(low), static_cast<uint64_t>(high)});
  return test;
}

// Returns the number of its constants.
inline uint64_t check(const Where::Condition& condition, const JobShape& shape, const std::string& name) {
  const auto& [column, comparison, constants] = condition;
  if (column >= shape.keys.size())
    throw InvalidArgument(name, ".column is ", column, "; expected the number of one of the ",
                          shape.keys.size(), " key columns, from 0");
  const bool is_text = constants.type == KeyType::kText;
  const std::vector<uint64_t>& offsets = constants.text_offsets;
  if (is_text ? !std::ranges::is_sorted(offsets) ||
                    (offsets.empty() ? !constants.bytes.empty() : offsets.back() > constants.bytes.size())
              : !offsets.empty())
    throw InvalidArgument(name, ".text_offsets must be set only for text, and rise within its ",
                          constants.bytes.size(), " bytes");
  const uint64_t count =
      is_text ? std::max<size_t>(offsets.size(), 1) - 1
              : count_elements(constants.bytes.size(), width_of(constants.type), name + ".constants");
  if (count != 0 && is_text != shape.is_text(column))
    throw InvalidArgument(name, " compares keys[", column, "], which is ", name_of(shape.keys[column].type),
                          ", with ", name_of(constants.type), "; expected ", is_text ? "numbers" : "text");
  if (count != 1 && comparison != Comparison::kIn && comparison != Comparison::kNotIn)
    throw InvalidArgument(name, " has ", count,
                          " constants; expected one, or a comparison that takes a list");
  return count;
}

}  // namespace where_detail

inline void check_constant_count(uint64_t count) {
  if (count > Where::kMostConstants)
    throw InvalidArgument("where has ", count, " constants or more; the limit is ", Where::kMostConstants,
                          ", so pass a column of 0 and 1 in place of so long a list");
}

inline Comparison comparison_of(int64_t number, const std::string& name) {
  if (number < static_cast<int>(Comparison::kEqual) || number > static_cast<int>(Comparison::kNotIn))
    throw InvalidArgument(name, ".comparison is ", number, "; expected EQUAL (1) to NOT_IN (8)");
  return static_cast<Comparison>(number);
}

// The shape must have its keys and its selection. Call it even if there are no conditions.
inline void set_where(JobShape& shape, std::vector<Where::Condition> conditions) {
  std::map<size_t, std::vector<const Where::Condition*>> by_column;
  uint64_t constant_count = 0;
  for (size_t i = 0; i < conditions.size(); ++i) {
    constant_count += where_detail::check(conditions[i], shape, concat("where[", i, "]"));
    by_column[conditions[i].column].push_back(&conditions[i]);
  }
  check_constant_count(constant_count);
  for (size_t i = 0, order_count = shape.order_count(); i < shape.keys.size(); ++i) {
    if (shape.keys[i].direction == Direction::kNone && (i == 0 || i < order_count || !by_column.contains(i)))
      throw InvalidArgument("keys[", i, "] has no direction; such a column must follow all that have one, ",
                            "and a condition of `where` must name it");
  }
  if (conditions.empty()) return;
  if (!shape.selection.k) throw InvalidArgument("where is only for a top-k; set k");
  const auto where = std::make_shared<Where>();
  for (const auto& [column, own] : by_column)
    where->tests.push_back(where_detail::test_of(column, shape.keys[column].type, own));
  // Each constant can part a range, and so can zero and NaN.
  where->most_ranges = constant_count + 4 * by_column.size();
  where->conditions = std::move(conditions);
  shape.where = where;
}

}  // namespace sortwire

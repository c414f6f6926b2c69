// The one suite that every backend and transport must pass. Each instantiates it with a Backend.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <ostream>
#include <string>

#include "tests/conformance/case.h"

namespace sortwire::test {

inline constexpr std::array kOneTypeOfEachWidth = {KeyType::kI8, KeyType::kBF16, KeyType::kF32,
                                                   KeyType::kF64};

// How much work a backend is given. Emulators and sanitizers are slow.
enum class Effort : uint8_t { kReduced, kFull };

struct Backend {
  std::string name;
  std::function<Answer(const Case&)> run;
  bool needs_gpu = false;
  Effort effort = Effort::kFull;
  // The calls that only enqueue work on a GPU do not.
  bool takes_text = true;
};

inline std::ostream& operator<<(std::ostream& stream, const Backend& backend) {
  return stream << backend.name;
}

void expect_same_answer(const Answer& actual, const Answer& expected);

class Conformance : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override;

  static bool is_reduced();
  static Answer run(const Case& given) { return GetParam().run(given); }
  static std::vector<uint32_t> indices_of(const Case& given) {
    return from_blob<uint32_t>(run(given).indices);
  }
  static void expect_contract(const Case& given);
};

}  // namespace sortwire::test

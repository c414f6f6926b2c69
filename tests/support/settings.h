// What the environment asks of the tests. CONTRIBUTING.md describes the variables.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

namespace sortwire::test {

inline bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::string_view(value) == "1";
}

bool has_gpu();

// From SetUp(), this keeps the test's body from running. Elsewhere, check has_gpu() and return.
inline void skip_for_want_of_gpu() {
  ASSERT_FALSE(is_set("SORTWIRE_REQUIRE_GPU")) << "SORTWIRE_REQUIRE_GPU is set, and there is no usable GPU";
  GTEST_SKIP() << "no usable GPU";
}

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_gpu()) skip_for_want_of_gpu();
  }
};

}  // namespace sortwire::test

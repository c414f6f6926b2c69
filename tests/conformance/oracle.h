#pragma once

#include "tests/conformance/case.h"

namespace sortwire::test {

// The contract, by std::stable_sort on the keys' numeric values. It shares nothing with the key encoding.
Answer expected_answer(const Case& given);

long double number_at(KeyType type, const Blob& keys, uint64_t i);

}  // namespace sortwire::test

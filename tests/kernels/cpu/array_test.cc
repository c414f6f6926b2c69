#include "kernels/cpu/array.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>

namespace sortwire {
namespace {

int count_mappings_that_want_huge_pages() {
  std::ifstream mappings("/proc/self/smaps");
  int count = 0;
  for (std::string line; std::getline(mappings, line);)
    count += line.starts_with("VmFlags:") && line.find(" hg") != std::string::npos ? 1 : 0;
  return count;
}

TEST(Array, LeavesNoRequestForHugePagesOnTheHeap) {
  if (!std::filesystem::exists("/sys/kernel/mm/transparent_hugepage")) GTEST_SKIP() << "no huge pages here";
  const int before = count_mappings_that_want_huge_pages();
  // glibc maps a large block on its own, unless it has had a larger one back.
  for (const size_t size : {24 * kMiB, 8 * kMiB}) {
    Array<uint32_t> words(size / sizeof(uint32_t));
    Array<std::byte> bytes(std::move(words));
    EXPECT_GT(count_mappings_that_want_huge_pages(), before);
    bytes = {};
    EXPECT_EQ(count_mappings_that_want_huge_pages(), before);
  }
}

}  // namespace
}  // namespace sortwire

#include "server/memory_limit.h"

#include <gtest/gtest.h>

#include <fstream>
#include <map>

namespace sortwire::server {
namespace {

uint64_t limit_with(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = testing::TempDir() + "sortwire-root-" + std::to_string(getpid());
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const uint64_t limit = memory_limit(root);
  std::filesystem::remove_all(root);
  return limit;
}

TEST(MemoryLimitTest, IsTheTightestOfTheGroupAndItsParents) {
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/pods/a:b\n"},
                        {"sys/fs/cgroup/pods/memory.max", "5000000\n"},
                        {"sys/fs/cgroup/pods/a:b/memory.max", "max\n"},
                        {"sys/fs/cgroup/pods/other/memory.max", "1000\n"}}),
            5'000'000);
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "7000000\n"}}),
            7'000'000);
}

TEST(MemoryLimitTest, FindsAContainersOwnGroupUnderTheFirstVersion) {
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n"},
                        {"sys/fs/cgroup/memory/memory.limit_in_bytes", "6000000\n"}}),
            6'000'000);
}

TEST(MemoryLimitTest, IsTheMachinesMemoryWhereThatIsLess) {
  std::string label;
  uint64_t kibibytes = 0;
  std::ifstream("/proc/meminfo") >> label >> kibibytes;
  EXPECT_EQ(limit_with({}), 1024 * kibibytes);
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "4:memory:/\n"},
                        {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"}}),
            1024 * kibibytes);
}

}  // namespace
}  // namespace sortwire::server

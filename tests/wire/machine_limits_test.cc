#include "wire/machine_limits.h"
#include "server/settings/budgets.h"

#include <gtest/gtest.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <fstream>
#include <map>

#include "kernels/cpu/parallel.h"

namespace sortwire::server {
namespace {

using Files = std::map<std::string, std::string>;

uint64_t limit_with(const Files& files, decltype(&memory_limit) limit_of = memory_limit) {
  const std::filesystem::path root = testing::TempDir() + "sortwire-root-" + std::to_string(getpid());
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const uint64_t limit = limit_of(root);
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

TEST(MemoryLimitTest, BoundsWhatIsAvailable) {
  Files files = {{"proc/meminfo", "MemFree: 10 kB\nHugePages_Total: 0\nMemAvailable: 3000 kB\n"}};
  EXPECT_EQ(limit_with(files, available_memory), 3'072'000);
  files.insert({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "2000000\n"}});
  EXPECT_EQ(limit_with(files, available_memory), 2'000'000);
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

TEST(DefaultBudgetsTest, FitTogetherWhereAGpuSharesTheHostsMemory) {
  EXPECT_LT(default_host_memory(64'000) + default_device_memory(60'000, true, 64'000), 64'000);
  EXPECT_LE(default_device_memory(1000, true, 64'000), 1000);
  EXPECT_EQ(default_device_memory(80'000, false, 16'000), 40'000);
}

uint64_t cores_of_64_with(const Files& files) {
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, 64);
  return tbb::task_arena(64).execute([&] { return limit_with(files, core_limit); });
}

TEST(CoreLimitTest, IsTheTightestQuotaRoundedUp) {
  EXPECT_EQ(cores_of_64_with({{"proc/self/cgroup", "0::/pods/a\n"},
                              {"sys/fs/cgroup/cpu.max", "800000 100000\n"},
                              {"sys/fs/cgroup/pods/cpu.max", "125000 50000\n"},
                              {"sys/fs/cgroup/pods/a/cpu.max", "max 100000\n"}}),
            3);
  EXPECT_EQ(cores_of_64_with({{"proc/self/cgroup", "6:cpuset:/other\n5:cpu,cpuacct:/docker/1\n"},
                              {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n"},
                              {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"},
                              {"sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1000\n"},
                              {"sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n"}}),
            2);
}

TEST(CoreLimitTest, IsTheMachinesCoresWithoutATighterQuota) {
  EXPECT_EQ(cores_of_64_with({}), 64);
  EXPECT_EQ(cores_of_64_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "9900000 100000\n"}}),
            64);
  EXPECT_EQ(cores_of_64_with({{"proc/self/cgroup", "1:cpu:/\n"},
                              {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                              {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            64);
}

TEST(CoreLimitTest, BoundsTheThreadsThatSort) {
  const auto limit = cpu::limit_threads(1);
  EXPECT_EQ(cpu::thread_count(), 1);
}

}  // namespace
}  // namespace sortwire::server

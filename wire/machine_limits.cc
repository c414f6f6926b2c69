#include "wire/machine_limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "kernels/core/sizes.h"
#include "kernels/cpu/parallel.h"

namespace sortwire {
namespace {

using std::filesystem::path;

// The folders of this process's groups and of their parents, in either version of control groups. A container
// may see its own group at the mount itself, under whatever name the host gives it.
std::vector<path> groups_that_limit(const std::string& controller, const path& root) {
  std::vector<path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (!controllers.empty() &&
        concat(',', controllers, ',').find(concat(',', controller, ',')) == std::string::npos)
      continue;
    folders.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller));
    for (const path& part : path(group).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace

uint64_t memory_limit(const path& root) {
  auto limit = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const path& group : groups_that_limit("memory", root)) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      if (uint64_t bytes = 0; std::ifstream(group / file) >> bytes) limit = std::min(limit, bytes);
    }
  }
  return limit;
}

uint64_t available_memory(const path& root) {
  uint64_t available = memory_limit(root);
  std::ifstream figures(root / "proc/meminfo");
  for (std::string word; figures >> word;) {
    if (uint64_t kibibytes = 0; word == "MemAvailable:" && figures >> kibibytes)
      available = std::min(available, kibibytes * kKiB);
  }
  // Libraries, stacks and heaps take much address space that they never fill.
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      available = std::min<uint64_t>(available, limit.rlim_cur / 4);
  }
  return available;
}

uint64_t core_limit(const path& root) {
  uint64_t limit = cpu::thread_count();
  for (const path& group : groups_that_limit("cpu", root)) {
    int64_t quota = 0;
    int64_t period = 0;
    std::ifstream(group / "cpu.max") >> quota >> period;
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
    if (quota > 0 && period > 0) limit = std::min(limit, divide_up<uint64_t>(quota, period));
  }
  return limit;
}

}  // namespace sortwire

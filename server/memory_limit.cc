#include "server/memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace sortwire::server {
namespace {

// A container may see its own group at the mount itself, under whatever name the host gives it.
uint64_t tightest_on_path(std::filesystem::path folder, const std::filesystem::path& group,
                          const char* file) {
  const auto limit_here = [&] {
    uint64_t bytes = 0;
    return std::ifstream(folder / file) >> bytes ? bytes : UINT64_MAX;
  };
  uint64_t limit = limit_here();
  for (const auto& part : group.relative_path()) {
    folder /= part;
    limit = std::min(limit, limit_here());
  }
  return limit;
}

}  // namespace

uint64_t memory_limit(const std::filesystem::path& root) {
  auto limit = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const std::filesystem::path mount = root / "sys/fs/cgroup";
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (controllers.empty()) limit = std::min(limit, tightest_on_path(mount, group, "memory.max"));
    if (controllers == "memory")
      limit = std::min(limit, tightest_on_path(mount / "memory", group, "memory.limit_in_bytes"));
  }
  return limit;
}

}  // namespace sortwire::server

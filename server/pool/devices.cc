#include "server/pool/devices.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <charconv>
#include <map>

namespace sortwire::server {
namespace {

std::vector<int> parse_ordinals(std::string_view choice) {
  std::vector<int> ordinals;
  for (size_t begin = 0; begin <= choice.size();) {
    const size_t end = std::min(choice.find(',', begin), choice.size());
    int ordinal = 0;
    const auto [stop, error] = std::from_chars(choice.data() + begin, choice.data() + end, ordinal);
    if (error != std::errc() || stop != choice.data() + end || ordinal < 0) {
      throw InvalidArgument("--devices is \"", choice, "\"; expected auto, cpu, or GPU numbers such as 0,1");
    }
    ordinals.push_back(ordinal);
    begin = end + 1;
  }
  return ordinals;
}

std::vector<std::unique_ptr<Device>> open_listed(std::string_view choice,
                                                 std::optional<uint64_t> memory_bytes) {
  std::vector<std::unique_ptr<Device>> devices;
  std::map<int, int> uses;
  for (const int ordinal : parse_ordinals(choice)) {
    try {
      if (const int count = count_gpus(); ordinal >= count)
        throw DeviceError("this machine has ", count, ", numbered from 0");
      const int use = ++uses[ordinal];
      devices.push_back(
          open_gpu(ordinal, concat("cuda:", ordinal, use == 1 ? "" : concat("#", use)), memory_bytes));
    } catch (const DeviceError& error) {
      throw DeviceError("GPU ", ordinal, " is not usable: ", error.what());
    }
  }
  return devices;
}

std::vector<std::unique_ptr<Device>> open_all(std::optional<uint64_t> memory_bytes) {
  std::vector<std::unique_ptr<Device>> devices;
  int count = 0;
  try {
    count = count_gpus();
  } catch (const DeviceError& error) {
    spdlog::info("--devices auto: no GPU: {}", error.what());
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      devices.push_back(open_gpu(ordinal, concat("cuda:", ordinal), memory_bytes));
    } catch (const DeviceError& error) {
      spdlog::warn("--devices auto: leaving out GPU {}: {}", ordinal, error.what());
    }
  }
  spdlog::info("--devices auto: the CPU takes {}",
               devices.empty() ? "every job" : "jobs too small to repay a GPU");
  devices.push_back(open_cpu());
  return devices;
}

}  // namespace

std::vector<std::unique_ptr<Device>> open_devices(std::string_view choice,
                                                  std::optional<uint64_t> memory_bytes) {
  if (choice == "auto") return open_all(memory_bytes);
  if (choice != "cpu") return open_listed(choice, memory_bytes);
  std::vector<std::unique_ptr<Device>> devices;
  devices.push_back(open_cpu());
  return devices;
}

}  // namespace sortwire::server

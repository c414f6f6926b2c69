#include "server/pool/devices.h"

#include <spdlog/spdlog.h>

#include <charconv>
#include <map>

namespace sortwire::server {
namespace {

std::vector<std::unique_ptr<Device>> open_listed(std::string_view choice,
                                                 std::optional<uint64_t> memory_bytes) {
  std::vector<int> ordinals;
  bool has_cpu = false;
  for (size_t begin = 0; begin <= choice.size();) {
    const std::string_view word = choice.substr(begin, choice.find(',', begin) - begin);
    begin += word.size() + 1;
    if (word == "cpu") {
      has_cpu = true;
      continue;
    }
    const auto [stop, error] =
        std::from_chars(word.data(), word.data() + word.size(), ordinals.emplace_back());
    if (error != std::errc() || stop != word.data() + word.size() || ordinals.back() < 0) {
      throw InvalidArgument("--devices is \"", choice,
                            "\"; expected auto, or a list of GPU numbers and cpu, such as 0,cpu");
    }
  }
  std::vector<std::unique_ptr<Device>> devices;
  std::map<int, int> uses;
  for (const int ordinal : ordinals) {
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
  if (has_cpu) devices.push_back(open_cpu());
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
  return choice == "auto" ? open_all(memory_bytes) : open_listed(choice, memory_bytes);
}

}  // namespace sortwire::server

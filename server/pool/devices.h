// Opens the devices that an operator asks for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "server/pool/device.h"

namespace sortwire::server {

// `choice` is "auto", or a list such as "0,1,cpu". `memory_bytes` is for each GPU that is named; by
// default it takes half of what is free. A GPU that is asked for by number and cannot be used is an error.
std::vector<std::unique_ptr<Device>> open_devices(std::string_view choice,
                                                  std::optional<uint64_t> memory_bytes);

std::unique_ptr<Device> open_cpu();

// These two throw DeviceError with the reason, in a build without CUDA too.
int count_gpus();
std::unique_ptr<Device> open_gpu(int ordinal, const std::string& name, std::optional<uint64_t> memory_bytes);

}  // namespace sortwire::server

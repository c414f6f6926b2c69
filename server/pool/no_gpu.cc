// Takes the place of gpu_device.cc in a build without CUDA.

#include "server/pool/devices.h"

namespace sortwire::server {

constexpr std::string_view kReason = "this server was built without CUDA";

int count_gpus() { throw DeviceError(kReason); }

std::unique_ptr<Device> open_gpu(int /*ordinal*/, const std::string& /*name*/,
                                 std::optional<uint64_t> /*memory_bytes*/) {
  throw DeviceError(kReason);
}

}  // namespace sortwire::server

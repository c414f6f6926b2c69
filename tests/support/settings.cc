#include "tests/support/settings.h"

#ifdef SORTWIRE_HAS_CUDA
#include "kernels/cuda/engine.h"
#endif

namespace sortwire::test {

bool has_gpu() {
#ifdef SORTWIRE_HAS_CUDA
  try {
    return cuda::current_device_limits().multiprocessors > 0;
  } catch (const DeviceError&) {
    return false;
  }
#else
  return false;
#endif
}

}  // namespace sortwire::test

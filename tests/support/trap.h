#pragma once

namespace sortwire::test {

// Runs a kernel that traps, on the current GPU.
#ifdef SORTWIRE_HAS_CUDA
void launch_trap();
#else
inline void launch_trap() {}
#endif

}  // namespace sortwire::test

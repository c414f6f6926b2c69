find_package(Boost CONFIG REQUIRED COMPONENTS context)

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS "${SORTWIRE_ROOT}/kernels/cuda/*.cu" "${SORTWIRE_ROOT}/kernels/c_api/*.cc")
set_source_files_properties(${kernel_sources} PROPERTIES
  LANGUAGE CXX COMPILE_OPTIONS "-xc++;-fno-strict-aliasing;-Wno-unknown-pragmas;-Wno-maybe-uninitialized")
set_source_files_properties(emulator.cc PROPERTIES COMPILE_OPTIONS "-O2;-Wno-unknown-pragmas")

add_executable(sortwire-emulated-tests
  ${kernel_sources} emulator.cc emulated_test.cc launch_test.cc ../kernels/c_api/c_api_test.cc
  ../kernels/cuda/gpu_backends.cc ../support/settings.cc)
sortwire_compile_in_batches(sortwire-emulated-tests)
target_include_directories(sortwire-emulated-tests BEFORE PRIVATE .)
target_compile_definitions(sortwire-emulated-tests PRIVATE SORTWIRE_HAS_CUDA)
target_link_libraries(sortwire-emulated-tests PRIVATE conformance Boost::context)
gtest_discover_tests(sortwire-emulated-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)

find_package(GTest REQUIRED)
find_package(TBB REQUIRED)
include(GoogleTest)

# -O1 builds much sooner, and the tests spend their time in the product and in the oracle.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O1>")
set_source_files_properties(conformance/oracle.cc conformance/case.cc PROPERTIES COMPILE_OPTIONS -O2)

add_library(conformance OBJECT
  conformance/case.cc conformance/groups_and_ranks.cc conformance/known_faults.cc conformance/oracle.cc
  conformance/placement.cc conformance/sampling.cc conformance/selection.cc conformance/suite.cc
  conformance/text_and_nulls.cc conformance/traps.cc conformance/where.cc kernels/blank_answer.cc)
target_link_libraries(conformance PUBLIC sortwire_cpu GTest::gmock_main)

add_executable(sortwire-faulty-server support/faulty_server.cc)
target_link_libraries(sortwire-faulty-server PRIVATE sortwire_service)

add_executable(sortwire-failure-driver client/failures/driver.cc)
target_link_libraries(sortwire-failure-driver PRIVATE sortwire_client)

file(GLOB tests CONFIGURE_DEPENDS
  client/cpp/*.cc kernels/core/*.cc kernels/cpu/*.cc server/*.cc server/jobs/*.cc server/memory/*.cc server/rpc/*.cc wire/*.cc)
add_executable(sortwire-tests ${tests} kernels/cuda/routing_test.cc server/pool/arena_test.cc support/settings.cc support/test_server.cc)
target_link_libraries(sortwire-tests PRIVATE conformance sortwire_c_api sortwire_client sortwire_jobs sortwire_wire TBB::tbb)
sortwire_compile_in_batches(conformance sortwire-tests)
add_dependencies(sortwire-tests sortwire-server sortwire-faulty-server sortwire-failure-driver)
if(SORTWIRE_HAS_CUDA)
  target_sources(sortwire-tests PRIVATE kernels/cuda/gpu_backends.cc kernels/cuda/gpu_test.cc kernels/cuda/random_jobs_test.cc
                                        server/pool/allocation_test.cc server/pool/poison_test.cc)
  target_link_libraries(sortwire-tests PRIVATE sortwire_cuda)
  target_sources(sortwire-faulty-server PRIVATE support/trap.cu)
  target_link_libraries(sortwire-faulty-server PRIVATE sortwire_cuda)

  # It takes the kernels' paths for compute capability 7.5, but runs on 9.0. scripts/pack builds it.
  get_target_property(kernel_sources sortwire_cuda SOURCES)
  add_executable(sortwire-turing-tests EXCLUDE_FROM_ALL
    ${kernel_sources} kernels/cuda/gpu_backends.cc kernels/cuda/random_jobs_test.cc support/settings.cc)
  set_target_properties(sortwire-turing-tests PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(sortwire-turing-tests PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_75$<COMMA>code=sm_90>")
  target_compile_definitions(sortwire-turing-tests PRIVATE SORTWIRE_HAS_CUDA)
  target_link_libraries(sortwire-turing-tests PRIVATE conformance sortwire_c_api CUDA::cudart_static)
endif()
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  foreach(program sortwire-remote sortwire-server sortwire-faulty-server sortwire-failure-driver sortwire-tests)
    target_sources(${program} PRIVATE support/grpc_for_tsan.cc)
  endforeach()
endif()
gtest_discover_tests(sortwire-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)

option(SORTWIRE_EMULATOR "Also test the CUDA kernels on an emulator" ON)
if(SORTWIRE_EMULATOR)
  add_subdirectory(emulator)
endif()

# What the Python benchmarks load or run. `scripts/bench` builds it.
add_library(bench_cpu MODULE cpu_backend.cc)
find_package(TBB REQUIRED)
target_link_libraries(bench_cpu PRIVATE sortwire_cpu TBB::tbb)
find_package(nlohmann_json REQUIRED)
add_executable(sortwire-echo echo.cc)
target_link_libraries(sortwire-echo PRIVATE sortwire_wire nlohmann_json::nlohmann_json)
add_custom_target(bench DEPENDS bench_cpu sortwire_c_api sortwire-echo)

if(SORTWIRE_HAS_CUDA)
  add_library(bench_cub_sort MODULE cub_sort.cu)
  add_library(bench_cub_top_k MODULE cub_top_k.cu)
  # DeviceTopK came with CCCL 3.2, later than the toolkit's. Only this one peer is built with it.
  set(SORTWIRE_BENCH_CCCL "" CACHE PATH "The include folder of CCCL 3.2 or later, if the toolkit's is older")
  target_include_directories(bench_cub_top_k BEFORE PRIVATE "${SORTWIRE_BENCH_CCCL}")
  add_dependencies(bench bench_cub_sort bench_cub_top_k)
endif()

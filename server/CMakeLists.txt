find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp REQUIRED)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core libevent_extra)

# Everything below rpc/, which alone knows protobuf.
file(GLOB job_sources CONFIGURE_DEPENDS jobs/*.cc)
add_library(sortwire_jobs STATIC ${job_sources} memory/admission.cc memory/buffer.cc memory/buffer_table.cc memory/holdings.cc
  pool/arena.cc pool/cpu_device.cc pool/device_queue.cc pool/devices.cc pool/pool.cc)
target_link_libraries(sortwire_jobs PUBLIC sortwire_cpu sortwire_machine spdlog::spdlog)
sortwire_compile_in_batches(sortwire_jobs)
if(SORTWIRE_HAS_CUDA)
  target_sources(sortwire_jobs PRIVATE pool/cuda_allocations.cc pool/gpu_device.cc pool/gpu_worker.cc pool/staging.cc)
  target_link_libraries(sortwire_jobs PRIVATE sortwire_cuda)
  # cuda_allocations.cc counts calls of the first two. A call of any other has no wrapper, and so does not link.
  foreach(function cudaMalloc cudaHostAlloc cudaMallocHost cudaMallocManaged cudaMallocAsync cudaMallocFromPoolAsync
                   cudaMallocPitch cudaMalloc3D cudaMallocArray)
    target_link_options(sortwire_jobs INTERFACE "LINKER:--wrap=${function}")
  endforeach()
else()
  target_sources(sortwire_jobs PRIVATE pool/no_gpu.cc)
endif()

add_library(sortwire_standard_protos STATIC)
sortwire_compile_proto(sortwire_standard_protos "${CMAKE_CURRENT_SOURCE_DIR}" rpc/health STUBS)
sortwire_compile_proto(sortwire_standard_protos "${CMAKE_CURRENT_SOURCE_DIR}" rpc/reflection)
target_link_libraries(sortwire_standard_protos PUBLIC PkgConfig::grpc)

# All but main(), so that the tests can build a server with devices of their own.
file(GLOB service_sources CONFIGURE_DEPENDS monitoring/*.cc rpc/*.cc)
add_library(sortwire_service STATIC ${service_sources} memory/descriptor_server.cc program.cc settings/settings.cc)
target_link_libraries(sortwire_service PUBLIC sortwire_jobs sortwire_wire
                      PRIVATE sortwire_standard_protos nlohmann_json::nlohmann_json prometheus-cpp::core PkgConfig::libevent)
sortwire_compile_in_batches(sortwire_service)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")  # A sanitizer has its own allocator.
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(sortwire_service PRIVATE PkgConfig::jemalloc)
endif()
target_compile_definitions(sortwire_service PRIVATE SORTWIRE_VERSION="${SORTWIRE_VERSION}")
set_source_files_properties(monitoring/log.cc settings/settings.cc PROPERTIES COMPILE_OPTIONS -O1)  # These are slow to optimise.

add_executable(sortwire-server main.cc)
target_link_libraries(sortwire-server PRIVATE sortwire_service)
install(TARGETS sortwire-server)

find_package(spdlog REQUIRED)
find_library(SORTWIRE_GRPC_REFLECTION grpc++_reflection HINTS ${grpc_LIBRARY_DIRS} REQUIRED)

# Everything below rpc/, which alone knows protobuf.
add_library(sortwire_jobs STATIC
  admission.cc buffers/buffer.cc buffers/buffer_table.cc host_job.cc job_run.cc planner.cc
  pool/arena.cc pool/cpu_device.cc pool/devices.cc pool/member.cc pool/pool.cc)
target_link_libraries(sortwire_jobs PUBLIC sortwire_cpu spdlog::spdlog)
if(SORTWIRE_HAS_CUDA)
  target_sources(sortwire_jobs PRIVATE pool/gpu_device.cc pool/gpu_lane.cc pool/staging.cc)
  target_link_libraries(sortwire_jobs PRIVATE sortwire_cuda)
else()
  target_sources(sortwire_jobs PRIVATE pool/no_gpu.cc)
endif()

add_library(sortwire_health STATIC)
sortwire_compile_protos(sortwire_health rpc/health)
target_link_libraries(sortwire_health PUBLIC PkgConfig::grpc)

add_executable(sortwire-server
  buffers/ticket_office.cc main.cc rpc/buffer_calls.cc rpc/decode.cc rpc/encode.cc rpc/event_loop.cc rpc/health.cc
  rpc/lease_call.cc rpc/server.cc rpc/services.cc rpc/stream_call.cc unix_socket.cc)
target_link_libraries(sortwire-server PRIVATE sortwire_health sortwire_jobs sortwire_proto "${SORTWIRE_GRPC_REFLECTION}")
target_compile_definitions(sortwire-server PRIVATE SORTWIRE_VERSION="${SORTWIRE_VERSION}")
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O1)  # Flag parsing, which is slow to optimise.
install(TARGETS sortwire-server)

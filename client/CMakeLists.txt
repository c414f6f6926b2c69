find_package(fmt REQUIRED)
find_package(TBB REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(sortwire_client STATIC
  cpp/buffer.cc cpp/call.cc cpp/checked_job.cc cpp/client.cc cpp/connection.cc cpp/delivery.cc cpp/endpoint.cc
  cpp/fleet.cc cpp/lease.cc cpp/operations.cc cpp/private_server.cc cpp/resident.cc)
target_link_libraries(sortwire_client PUBLIC sortwire_core PRIVATE sortwire_proto)

add_executable(sortwire
  cli/bench.cc cli/commands.cc cli/input.cc cli/load.cc cli/main.cc cli/npy.cc
  cli/number_lines.cc cli/output.cc cli/write_tensor.cc)
target_link_libraries(sortwire PRIVATE sortwire_client fmt::fmt TBB::tbb nlohmann_json::nlohmann_json)
target_compile_definitions(sortwire PRIVATE SORTWIRE_VERSION="${SORTWIRE_VERSION}")
set_source_files_properties(cli/main.cc PROPERTIES COMPILE_OPTIONS -O1)  # Flag parsing, which is slow to optimise.
add_dependencies(sortwire sortwire-server)
install(TARGETS sortwire)

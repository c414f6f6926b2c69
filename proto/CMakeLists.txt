# Debian's CMake files for gRPC demand plugins that it does not ship, so pkg-config finds the libraries.
find_package(PkgConfig REQUIRED)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET GLOBAL grpc++ protobuf)
find_program(SORTWIRE_PROTOC protoc REQUIRED)
find_program(SORTWIRE_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

set(protos sortwire/v1/buffers.proto sortwire/v1/data.proto sortwire/v1/service.proto)
set(generated)
foreach(stem buffers.pb data.pb service.pb service.grpc.pb)
  list(APPEND generated "${CMAKE_CURRENT_BINARY_DIR}/sortwire/v1/${stem}.cc" "${CMAKE_CURRENT_BINARY_DIR}/sortwire/v1/${stem}.h")
endforeach()
add_custom_command(
  OUTPUT ${generated}
  COMMAND "${SORTWIRE_PROTOC}" -I . "--cpp_out=${CMAKE_CURRENT_BINARY_DIR}" "--grpc_out=${CMAKE_CURRENT_BINARY_DIR}"
          "--plugin=protoc-gen-grpc=${SORTWIRE_GRPC_PLUGIN}" ${protos}
  DEPENDS ${protos}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-w;-O2")

add_library(sortwire_proto STATIC ${generated} chunks.cc payload.cc status.cc tickets.cc)
target_include_directories(sortwire_proto SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sortwire_proto PUBLIC sortwire_core PkgConfig::grpc)

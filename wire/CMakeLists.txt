# Debian's CMake files for gRPC demand plugins that it does not ship, so pkg-config finds the libraries.
find_package(PkgConfig REQUIRED)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET GLOBAL grpc++ protobuf)
find_program(SORTWIRE_PROTOC protoc REQUIRED)
find_program(SORTWIRE_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

# Adds the code of each FOLDER/STEM.proto to the target.
function(sortwire_compile_protos target folder)
  set(protos ${ARGN})
  list(TRANSFORM protos REPLACE ".+" "${folder}/\\0.proto")
  set(generated)
  foreach(stem ${ARGN})
    foreach(suffix pb.cc pb.h grpc.pb.cc grpc.pb.h)
      list(APPEND generated "${CMAKE_CURRENT_BINARY_DIR}/${stem}.${suffix}")
    endforeach()
  endforeach()
  add_custom_command(
    OUTPUT ${generated}
    COMMAND "${SORTWIRE_PROTOC}" -I "${folder}" "--cpp_out=${CMAKE_CURRENT_BINARY_DIR}" "--grpc_out=${CMAKE_CURRENT_BINARY_DIR}"
            "--plugin=protoc-gen-grpc=${SORTWIRE_GRPC_PLUGIN}" ${protos}
    DEPENDS ${protos})
  set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-w;-O2")
  target_sources(${target} PRIVATE ${generated})
  target_include_directories(${target} SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

pkg_check_modules(libcrypto REQUIRED IMPORTED_TARGET GLOBAL libcrypto)
add_library(sortwire_wire STATIC chunks.cc credentials.cc headers.cc payload.cc status.cc tickets.cc unix_socket.cc)
sortwire_compile_protos(sortwire_wire "${SORTWIRE_ROOT}/proto" sortwire/v1/buffers sortwire/v1/data sortwire/v1/service)
target_link_libraries(sortwire_wire PUBLIC sortwire_core PkgConfig::grpc PRIVATE PkgConfig::libcrypto)

add_library(sortwire_machine STATIC machine_limits.cc)
target_link_libraries(sortwire_machine PUBLIC sortwire_core PRIVATE sortwire_cpu)

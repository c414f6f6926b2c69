# Debian's CMake files for gRPC demand plugins that it does not ship, so pkg-config finds the libraries.
find_package(PkgConfig REQUIRED)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET GLOBAL grpc++ protobuf)
find_program(SORTWIRE_PROTOC protoc REQUIRED)
find_program(SORTWIRE_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

# Adds the messages of FOLDER/STEM.proto to the target, and with STUBS, the client of its service too.
add_custom_target(sortwire_protos)
function(sortwire_compile_proto target folder stem)
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/${stem}.pb.cc" "${CMAKE_CURRENT_BINARY_DIR}/${stem}.pb.h")
  if(STUBS IN_LIST ARGN)
    list(APPEND generated "${CMAKE_CURRENT_BINARY_DIR}/${stem}.grpc.pb.cc" "${CMAKE_CURRENT_BINARY_DIR}/${stem}.grpc.pb.h")
    set(plugin "--grpc_out=${CMAKE_CURRENT_BINARY_DIR}" "--plugin=protoc-gen-grpc=${SORTWIRE_GRPC_PLUGIN}")
  endif()
  add_custom_command(OUTPUT ${generated} DEPENDS "${folder}/${stem}.proto"
    COMMAND "${SORTWIRE_PROTOC}" -I "${folder}" "--cpp_out=${CMAKE_CURRENT_BINARY_DIR}" ${plugin} "${folder}/${stem}.proto")
  string(MAKE_C_IDENTIFIER "proto_${stem}" name)
  add_custom_target(${name} DEPENDS ${generated})
  add_dependencies(sortwire_protos ${name})
  add_dependencies(${target} ${name})
  set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-w;-O2")
  target_sources(${target} PRIVATE ${generated})
  target_include_directories(${target} SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

pkg_check_modules(libcrypto REQUIRED IMPORTED_TARGET GLOBAL libcrypto)
add_library(sortwire_wire STATIC chunks.cc credentials.cc headers.cc payload.cc status.cc tickets.cc unix_socket.cc)
sortwire_compile_proto(sortwire_wire "${SORTWIRE_ROOT}/proto" sortwire/v1/buffers)
sortwire_compile_proto(sortwire_wire "${SORTWIRE_ROOT}/proto" sortwire/v1/data)
sortwire_compile_proto(sortwire_wire "${SORTWIRE_ROOT}/proto" sortwire/v1/service STUBS)
target_link_libraries(sortwire_wire PUBLIC sortwire_core PkgConfig::grpc PRIVATE PkgConfig::libcrypto)

add_library(sortwire_machine STATIC machine_limits.cc)
target_link_libraries(sortwire_machine PUBLIC sortwire_core PRIVATE sortwire_cpu)

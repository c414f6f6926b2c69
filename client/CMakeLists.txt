find_package(Boost CONFIG REQUIRED COMPONENTS iostreams)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
find_package(TBB REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB client_sources CONFIGURE_DEPENDS cpp/*.cc)
add_library(sortwire_client STATIC ${client_sources})
target_link_libraries(sortwire_client PUBLIC sortwire_core PRIVATE sortwire_wire)
sortwire_compile_in_batches(sortwire_client)

# The installed client is a shared library, so that its users need none of gRPC's headers. Its own are included as
# <sortwire/client.h>.
add_library(sortwire_client_library SHARED $<TARGET_OBJECTS:sortwire_client>)
target_link_libraries(sortwire_client_library PRIVATE sortwire_wire)
target_link_options(sortwire_client_library PRIVATE "LINKER:--exclude-libs,ALL")
target_compile_features(sortwire_client_library INTERFACE cxx_std_20)
set_target_properties(sortwire_client_library PROPERTIES
  OUTPUT_NAME sortwire-client EXPORT_NAME client VERSION ${SORTWIRE_VERSION} SOVERSION 2 LINKER_LANGUAGE CXX)
install(TARGETS sortwire_client_library EXPORT client LIBRARY COMPONENT client INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
sortwire_install_headers(client client/cpp client.h private_server.h request.h resident_array.h)
sortwire_install_headers(client kernels/core comparison.h error.h grouping.h key_type.h sizes.h)
sortwire_install_headers(client kernels/cpu array.h)
sortwire_install_headers(client wire system.h)
sortwire_install_package(client)

# Reads files, with no gRPC, so that tests and fuzzers can link it alone.
file(GLOB table_sources CONFIGURE_DEPENDS cli/table/*.cc)
add_library(sortwire_readers STATIC cli/npy/format.cc ${table_sources})
target_link_libraries(sortwire_readers PUBLIC sortwire_core fmt::fmt TBB::tbb)
sortwire_compile_in_batches(sortwire_readers)

add_library(sortwire-remote MODULE cli/remote/module.cc cli/remote/bench.cc cli/remote/load_generator.cc)
target_link_libraries(sortwire-remote PRIVATE sortwire_client sortwire_cpu sortwire_wire fmt::fmt nlohmann_json::nlohmann_json pthread)
sortwire_compile_in_batches(sortwire-remote)
install(TARGETS sortwire-remote LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc cli/commands/*.cc cli/flags/*.cc cli/io/*.cc cli/merge/*.cc)
add_executable(sortwire ${cli_sources} cli/npy/write_tensor.cc cli/remote/remote.cc cpp/checked_job.cc)
target_link_libraries(sortwire PRIVATE sortwire_cpu sortwire_machine sortwire_readers Boost::iostreams PkgConfig::zstd
                      ZLIB::ZLIB pthread ${CMAKE_DL_LIBS})
# dlopen goes by this kind of path even where a sanitizer makes the call.
target_link_options(sortwire PRIVATE "LINKER:--disable-new-dtags")
set_property(TARGET sortwire APPEND PROPERTY BUILD_RPATH "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
set_property(TARGET sortwire APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
sortwire_compile_in_batches(sortwire)
target_compile_definitions(sortwire PRIVATE SORTWIRE_VERSION="${SORTWIRE_VERSION}")
# These are slow to optimise, and gain nothing by it.
set_source_files_properties(cli/flags/flags.cc cli/flags/usage.cc cli/table/advice.cc cli/table/options.cc
                            PROPERTIES COMPILE_OPTIONS -O1)
add_dependencies(sortwire sortwire-remote sortwire-server)
install(TARGETS sortwire)

# Installs what `sortwire --generate KIND` prints.
function(sortwire_install_generated kind folder name)
  set(file "${CMAKE_CURRENT_BINARY_DIR}/usage/${kind}/${name}")
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/usage/${kind}")
  add_custom_command(OUTPUT "${file}" COMMAND sortwire --generate ${kind} > "${file}" DEPENDS sortwire)
  add_custom_target(sortwire_usage_${kind} ALL DEPENDS "${file}")
  install(FILES "${file}" DESTINATION "${CMAKE_INSTALL_DATADIR}/${folder}")
endfunction()

if(NOT SKBUILD AND NOT CMAKE_CROSSCOMPILING)
  sortwire_install_generated(man man/man1 sortwire.1)
  sortwire_install_generated(bash bash-completion/completions sortwire)
  sortwire_install_generated(zsh zsh/vendor-completions _sortwire)
  sortwire_install_generated(fish fish/vendor_completions.d sortwire.fish)
endif()

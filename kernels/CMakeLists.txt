cmake_minimum_required(VERSION 3.25)
project(sortwire_kernels LANGUAGES C CXX)
include(../cmake/Settings.cmake)
include(../cmake/Package.cmake)

add_library(sortwire_core INTERFACE)
target_include_directories(sortwire_core INTERFACE "${SORTWIRE_ROOT}")

add_library(sortwire_c_api SHARED c_api/decode.cc c_api/decode_sample.cc c_api/on_device.cc c_api/on_host.cc)
target_link_libraries(sortwire_c_api PRIVATE sortwire_core)
sortwire_compile_in_batches(sortwire_c_api)

# Built alone, kernels/ yields the C API, with whichever backends it finds the libraries for.
find_package(hwy QUIET)
find_package(TBB QUIET)
if(hwy_FOUND AND TBB_FOUND)
  file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*.cc)
  add_library(sortwire_cpu STATIC ${cpu_sources})
  target_link_libraries(sortwire_cpu PUBLIC sortwire_core PRIVATE hwy::hwy hwy::hwy_contrib TBB::tbb)
  target_compile_definitions(sortwire_cpu INTERFACE SORTWIRE_HAS_CPU)
  target_link_libraries(sortwire_c_api PRIVATE sortwire_cpu)
elseif(NOT PROJECT_IS_TOP_LEVEL OR NOT SORTWIRE_HAS_CUDA)
  message(FATAL_ERROR "Highway and oneTBB were not found. Only the C API can do without them, and only with nvcc")
endif()

if(SORTWIRE_HAS_CUDA)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS cuda/*.cu)
  add_library(sortwire_cuda STATIC ${cuda_sources})
  target_link_libraries(sortwire_cuda PUBLIC sortwire_core CUDA::cudart_static)
  target_compile_definitions(sortwire_cuda INTERFACE SORTWIRE_HAS_CUDA)
  target_link_libraries(sortwire_c_api PRIVATE sortwire_cuda)
endif()

target_link_options(sortwire_c_api PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/c_api/exports.map")
set_target_properties(sortwire_c_api PROPERTIES
  OUTPUT_NAME sortwire EXPORT_NAME c_api VERSION ${SORTWIRE_VERSION} SOVERSION 1 PUBLIC_HEADER c_api/sortwire.h)

install(TARGETS sortwire_c_api EXPORT c_api LIBRARY COMPONENT c_api PUBLIC_HEADER COMPONENT c_api
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
sortwire_install_package(c_api)

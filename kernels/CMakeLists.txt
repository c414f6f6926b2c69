cmake_minimum_required(VERSION 3.25)
project(sortwire_kernels LANGUAGES C CXX)
include(../cmake/Settings.cmake)
include(../cmake/Package.cmake)

add_library(sortwire_core INTERFACE)
target_include_directories(sortwire_core INTERFACE "${SORTWIRE_ROOT}")

# Built alone, kernels/ yields the C API, which needs nothing but CUDA.
if(NOT PROJECT_IS_TOP_LEVEL)
  find_package(hwy REQUIRED)
  find_package(TBB REQUIRED)
  add_library(sortwire_cpu STATIC cpu/engine.cc cpu/parallel.cc cpu/run_cutter.cc cpu/tuning.cc)
  target_link_libraries(sortwire_cpu PUBLIC sortwire_core PRIVATE hwy::hwy hwy::hwy_contrib TBB::tbb)
elseif(NOT SORTWIRE_HAS_CUDA)
  message(FATAL_ERROR "The C API needs nvcc 12 or later")
endif()

if(NOT SORTWIRE_HAS_CUDA)
  return()
endif()

file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cu)
add_library(sortwire_cuda STATIC ${cuda_sources})
target_link_libraries(sortwire_cuda PUBLIC sortwire_core CUDA::cudart_static)
target_compile_definitions(sortwire_cuda INTERFACE SORTWIRE_HAS_CUDA)

add_library(sortwire_c_api SHARED c_api/decode.cc c_api/sortwire.cc)
target_link_libraries(sortwire_c_api PRIVATE sortwire_cuda)
target_link_options(sortwire_c_api PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/c_api/exports.map")
set_target_properties(sortwire_c_api PROPERTIES
  OUTPUT_NAME sortwire EXPORT_NAME c_api VERSION ${SORTWIRE_VERSION} SOVERSION 1 PUBLIC_HEADER c_api/sortwire.h)

install(TARGETS sortwire_c_api EXPORT c_api LIBRARY COMPONENT c_api PUBLIC_HEADER COMPONENT c_api
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
sortwire_install_package(c_api)

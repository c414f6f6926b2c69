# Options and compiler settings, shared by the whole build and by a build of kernels/ alone.
include_guard(GLOBAL)
include(GNUInstallDirs)

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH SORTWIRE_ROOT)
file(STRINGS "${SORTWIRE_ROOT}/VERSION" SORTWIRE_VERSION)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${SORTWIRE_ROOT}/VERSION")

set(SORTWIRE_CUDA AUTO CACHE STRING "Build the GPU backend: ON, OFF, or AUTO for when nvcc is found")
option(SORTWIRE_WERROR "Treat warnings as errors" OFF)
option(SORTWIRE_UNITY "Compile several files as one, which is quicker unless only one has changed" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${SORTWIRE_WERROR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
# Designated initializers leave fields at their defaults on purpose.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")
# Position-independent code would otherwise not inline one function of a file into another.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>")

include("${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake")

# Most of a file's time goes on headers and templates that its neighbours need too, so this compiles several files as
# one. Their private names must then differ. A file with options of its own is left apart.
function(sortwire_compile_in_batches)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ${SORTWIRE_UNITY} UNITY_BUILD_BATCH_SIZE 12)
endfunction()

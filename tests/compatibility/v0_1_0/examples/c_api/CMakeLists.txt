cmake_minimum_required(VERSION 3.25)
project(top_k LANGUAGES C)

find_package(CUDAToolkit REQUIRED)
find_package(sortwire REQUIRED)
add_executable(top_k top_k.c)
target_link_libraries(top_k PRIVATE sortwire::c_api CUDA::cudart_static)

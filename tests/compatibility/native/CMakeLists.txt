cmake_minimum_required(VERSION 3.25)
project(programs LANGUAGES C CXX)

find_package(sortwire REQUIRED COMPONENTS c_api client)
add_executable(with_c_api with_c_api.c)
target_link_libraries(with_c_api PRIVATE sortwire::c_api)
add_executable(with_client with_client.cc)
target_link_libraries(with_client PRIVATE sortwire::client)

cmake_minimum_required(VERSION 3.25)
project(cpp_api LANGUAGES CXX)

find_package(sortwire REQUIRED COMPONENTS client)
add_executable(cpp_api cpp_api.cc)
target_link_libraries(cpp_api PRIVATE sortwire::client)

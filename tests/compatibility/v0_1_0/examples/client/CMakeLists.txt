cmake_minimum_required(VERSION 3.25)
project(best_scores LANGUAGES CXX)

find_package(sortwire REQUIRED COMPONENTS client)
add_executable(best_scores best_scores.cc)
target_link_libraries(best_scores PRIVATE sortwire::client)

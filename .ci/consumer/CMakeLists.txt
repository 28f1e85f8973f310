# A user's project: the quick start, built against the installed library alone.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(tuned 0.1 REQUIRED)
add_executable(quick_start ../../examples/quick_start.cpp)
target_link_libraries(quick_start PRIVATE tuned::tuned)

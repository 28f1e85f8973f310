# A user's project, built against the installed library or within ../parent.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(NOT TARGET tuned::tuned)
  find_package(tuned 0.1 REQUIRED)
endif()
set_source_files_properties(consumer.cu PROPERTIES LANGUAGE CXX)
add_executable(consumer consumer.cu)
set_target_properties(consumer PROPERTIES CXX_STANDARD 11) # which the library has to raise
target_link_libraries(consumer PRIVATE tuned::tuned)

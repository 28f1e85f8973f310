file(GLOB_RECURSE templates CONFIGURE_DEPENDS *.cuh)
add_custom_command(OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -DOUTPUT=embedded.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${templates} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  COMMENT "Embedding the kernel templates")
tuned_layer(SOURCES ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
# Templates include each other by their paths within this folder, on the host as in NVRTC.
target_include_directories(tuned_kernel_templates PUBLIC .)

file(GLOB templates CONFIGURE_DEPENDS *.cuh)
add_custom_command(OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -DOUTPUT=embedded.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${templates} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  COMMENT "Embedding the kernel templates")
tuned_layer(SOURCES ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)

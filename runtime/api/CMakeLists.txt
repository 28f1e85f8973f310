tuned_layer(USES tuned_core tuned_cpu tuned_cuda tuned_custom tuned_dispatch tuned_matmul tuned_multiply)
set_source_files_properties(status.cpp PROPERTIES COMPILE_DEFINITIONS TUNED_VERSION="${PROJECT_VERSION}")

# The library that users link: the objects of tuned_api, and whatever they need of the layers below.
add_library(tuned SHARED $<TARGET_OBJECTS:tuned_api>)
add_library(tuned::tuned ALIAS tuned)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tuned PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(tuned PRIVATE tuned_api)
target_include_directories(tuned INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>)
target_compile_features(tuned INTERFACE cxx_std_17)
# It is never unloaded, since graphs may refer to its kernels, and its default runtime is never destroyed.
target_link_options(tuned PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:--no-undefined)

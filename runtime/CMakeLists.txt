add_library(tuned_headers INTERFACE)
target_include_directories(tuned_headers INTERFACE include)

foreach(layer core cpu cuda scratch matmul multiply custom search dispatch probe api)
  add_subdirectory(${layer})
endforeach()

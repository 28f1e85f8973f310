# The benchmarks of the tuner itself. They look inside it, so they link the internal targets.
function(tuned_benchmark name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(bench_${name} ${sources})
  tuned_configure(bench_${name})
  target_compile_options(bench_${name} PRIVATE -O1)
  target_link_libraries(bench_${name} PRIVATE tuned_api tuned_search)
  set_target_properties(bench_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

tuned_benchmark(search)
tuned_benchmark(database)

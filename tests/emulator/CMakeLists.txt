# Only the kernels are instrumented. The emulator itself is optimised, and just links the sanitizers' libraries.
tuned_test(USES tuned_conformance tuned_cache)
target_compile_options(test_emulator PRIVATE -O2 $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-fcf-protection=none>)
# A switch of fibers changes registers that the compiler sees no instruction change.
set_source_files_properties(fiber.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(test_emulator PRIVATE TUNED_HOST_COMPILER="${CMAKE_CXX_COMPILER}")
target_link_options(test_emulator PRIVATE -fsanitize=address,undefined LINKER:--no-as-needed)
set_target_properties(test_emulator PROPERTIES ENABLE_EXPORTS ON)

foreach(file instructions.cuh machine_calls.hpp)
  configure_file(shim/${file} ${PROJECT_BINARY_DIR}/emulator/${file} COPYONLY)
endforeach()

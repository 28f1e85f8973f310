tuned_require(CLI11 CLIUtils/CLI11 v2.4.2)

add_subdirectory(worker)

file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp select/*.cpp show/*.cpp)
add_executable(tuned_tuner ${sources} worker/entry.cpp worker/schedule.cpp)
target_include_directories(tuned_tuner PRIVATE .)
tuned_configure(tuned_tuner)
target_link_libraries(tuned_tuner PRIVATE tuned_api tuned_probe tuned_worker CLI11::CLI11)
target_compile_definitions(tuned_tuner PRIVATE TUNER_VERSION="${PROJECT_VERSION}")
# All that takes time happens in the library, and CLI11 is slow to optimise.
target_compile_options(tuned_tuner PRIVATE -O0)
set_target_properties(tuned_tuner PROPERTIES OUTPUT_NAME tuner RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

tuned_test(USES tuned_cache SQLite3::SQLite3 Threads::Threads)
target_compile_definitions(test_cache PRIVATE INPUTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

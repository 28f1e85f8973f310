tuned_test(USES tuned_cache SQLite3::SQLite3 Threads::Threads)
target_compile_definitions(test_cache PRIVATE FORMAT_1_SQL="${CMAKE_CURRENT_SOURCE_DIR}/format_1.sql")

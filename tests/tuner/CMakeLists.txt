tuned_test(USES tuned_cache nlohmann_json::nlohmann_json)
target_compile_definitions(test_tuner PRIVATE TUNER_PATH="$<TARGET_FILE:tuned_tuner>")
target_compile_options(test_tuner PRIVATE -O0)
add_dependencies(test_tuner tuned_tuner)

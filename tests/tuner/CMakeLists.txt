tuned_test(USES tuned_api SQLite3::SQLite3 nlohmann_json::nlohmann_json)
# No machine that runs the tests need have several GPUs, so the schedule is tested by itself.
target_sources(test_tuner PRIVATE ${PROJECT_SOURCE_DIR}/tuner/worker/schedule.cpp)
target_include_directories(test_tuner PRIVATE ${PROJECT_SOURCE_DIR}/tuner)
target_compile_definitions(test_tuner PRIVATE TUNER_PATH="$<TARGET_FILE:tuned_tuner>")
add_dependencies(test_tuner tuned_tuner)

tuned_layer(USES tuned_dispatch)
target_compile_options(tuned_worker PRIVATE -O0)

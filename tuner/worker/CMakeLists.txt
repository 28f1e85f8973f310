# The pool of workers by itself. The schedule and the entry point know the command's devices, and are built with it.
tuned_layer(SOURCES channel.cpp serve.cpp worker.cpp USES tuned_dispatch)
target_compile_options(tuned_worker PRIVATE -O0)

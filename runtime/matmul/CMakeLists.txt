tuned_layer(USES tuned_core tuned_kernel_templates tuned_check PRIVATE_USES tuned_cpu)

# The cpu strategy: loops that the compiler is to vectorise, and kernels that are vectorised by hand.
set_property(SOURCE cpu/transfer.cpp cpu/pieces.cpp PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
set_property(SOURCE cpu/micro_kernels.cpp PROPERTY COMPILE_OPTIONS -ffp-contract=fast -fno-tree-vectorize)

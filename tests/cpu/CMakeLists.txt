tuned_test(USES tuned_cpu)

tuned_test(USES tuned_cpu tuned_dispatch)

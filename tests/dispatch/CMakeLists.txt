tuned_test(USES tuned_dispatch)

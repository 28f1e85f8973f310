tuned_test(USES tuned_support)

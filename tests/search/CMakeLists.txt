tuned_test(USES tuned_search)

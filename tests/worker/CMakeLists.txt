tuned_test(USES tuned_worker)

tuned_test(USES tuned_cpu tuned_worker)

tuned_test(USES tuned_support tuned_probe)

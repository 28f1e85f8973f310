tuned_test(USES tuned_cpu tuned_probe tuned_matmul)

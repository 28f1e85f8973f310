tuned_test(USES tuned_probe tuned_matmul)

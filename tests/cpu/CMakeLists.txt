tuned_test(COMPUTES USES tuned_cpu tuned_matmul)

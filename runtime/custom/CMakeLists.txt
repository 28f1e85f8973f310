tuned_layer(USES tuned_core PRIVATE_USES tuned_cache tuned_check)

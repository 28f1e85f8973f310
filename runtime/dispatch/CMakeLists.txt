tuned_layer(USES tuned_core tuned_cache)

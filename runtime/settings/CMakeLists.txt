tuned_layer(USES tuned_base PRIVATE_USES tuned_cache)

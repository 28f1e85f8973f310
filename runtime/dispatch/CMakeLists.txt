tuned_layer(USES tuned_core tuned_cache PRIVATE_USES tuned_search)

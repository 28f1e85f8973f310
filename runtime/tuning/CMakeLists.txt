tuned_layer(USES tuned_search tuned_store)

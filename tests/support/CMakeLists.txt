tuned_layer(USES tuned_api)

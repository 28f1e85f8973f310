tuned_layer(USES tuned_core)

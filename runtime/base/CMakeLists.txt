tuned_layer(USES tuned_headers tuned_fmt Threads::Threads)

tuned_layer(PRIVATE_USES SQLite3::SQLite3 tuned_fmt Threads::Threads)

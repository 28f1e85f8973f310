tuned_layer(PRIVATE_USES SQLite::SQLite3 tuned_fmt Threads::Threads)

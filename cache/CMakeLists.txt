tuned_layer(PRIVATE_USES SQLite::SQLite3 fmt::fmt-header-only Threads::Threads)

// What makes a file one of our databases. docs/database.md explains the tables.
#pragma once

#include "cache/sqlite.hpp"

namespace tuned::cache {

/// Refuses a file that is not empty and that its header shows not to be ours. It comes before the first query, which
/// could replay a foreign file's journal, or leave files beside one that has a write-ahead log.
void check_header(const Sqlite& sqlite);

// The rest need a transaction.

void create_schema(Sqlite& sqlite);
/// Refuses a file that is cut short, of another format, or lacks a table. Its time does not depend on the file's size.
void check_schema(Sqlite& sqlite);
/// Refuses a file with a damaged page. It reads them all.
void check_pages(Sqlite& sqlite);

}  // namespace tuned::cache

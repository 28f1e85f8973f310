// What makes a file one of our databases. docs/database.md explains the tables.
#pragma once

#include <string_view>

#include "cache/sqlite.hpp"

namespace tuned::cache {

/// The SQL condition that the row `r` of `records` is the current record of its device and problem.
inline constexpr std::string_view kIsCurrent = R"(NOT EXISTS (
  SELECT 1 FROM records AS later
  WHERE (later.device, later.operation, later.kind, later.extent0, later.extent1, later.extent2, later.extent3)
      = (r.device, r.operation, r.kind, r.extent0, r.extent1, r.extent2, r.extent3)
    AND (later.complete, later.created_us, later.id) > (r.complete, r.created_us, r.id)))";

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

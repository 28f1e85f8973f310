// The rows of each table. All of it needs a transaction.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cache/record.hpp"
#include "cache/sqlite.hpp"

namespace tuned::cache {

/// The columns that read_device() and read_extents() read, of the tables `d` and `r`.
inline constexpr std::string_view kDeviceColumns = "d.name, d.architecture, d.processors, d.shared_bytes";
inline constexpr std::string_view kExtentColumns = "r.extent0, r.extent1, r.extent2, r.extent3";
/// That `r` is of a device, given by its id, and of an operation, a kind and extents.
inline constexpr std::string_view kIsOfProblem =
    "(r.device, r.operation, r.kind, r.extent0, r.extent1, r.extent2, r.extent3) = (?, ?, ?, ?, ?, ?, ?)";

std::string id_of(const DeviceKey& device);
/// It covers all of the record, so it is its checksum too.
std::string id_of(const Record& record);
std::string checksum_of(std::string_view key, std::string_view image);
/// Throws if there is no list to add it to.
void note_damage(const DamagedRow& row, Damage* damage);

DeviceKey read_device(Statement& row);
Extents read_extents(Statement& row);

/// Returns its id.
std::string insert_device(Sqlite& sqlite, const DeviceKey& device);
void insert_records(Sqlite& sqlite, std::span<const Record> records);
/// Each replaces what is stored under its key.
void insert_cubins(Sqlite& sqlite, std::span<const Cubin> cubins);

/// Both give the records of a problem with the current one first.
std::vector<Record> read_records(Sqlite& sqlite, Damage* damage);
std::vector<Record> read_records(Sqlite& sqlite, const DeviceKey& device, const ProblemKey& problem);
/// Nothing if there is none, or if it fails its checksum.
std::optional<std::string> read_cubin(Sqlite& sqlite, std::string_view key);

void insert_probe(Sqlite& sqlite, const Probe& probe);
std::vector<Probe> read_probes(Sqlite& sqlite, Damage* damage);

/// `calls` is the SQL for the calls of a row that exists, from its own `calls` and `excluded.calls`.
void insert_misses(Sqlite& sqlite, std::span<const Miss> misses, std::string_view calls);
std::vector<Miss> read_misses(Sqlite& sqlite);

}  // namespace tuned::cache

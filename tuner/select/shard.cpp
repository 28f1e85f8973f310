#include "select/shard.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>

#include "base/text.hpp"
#include "options.hpp"

namespace tuned::internal::tuner {
namespace {

struct Launcher {
  const char* rank;
  const char* size;
};

// Slurm comes last: under an mpirun inside a Slurm job, its variables are those of the launcher's own daemon.
// A batch script has SLURM_PROCID and SLURM_NTASKS too, but is one process: only srun sets the size of a step.
constexpr std::array<Launcher, 3> kLaunchers{{{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                              {"PMI_RANK", "PMI_SIZE"},
                                              {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};

bool read_shard(std::string_view index, std::string_view count, Shard& shard) {
  shard.index = to_number<std::size_t>(trim(index)).value_or(SIZE_MAX);
  shard.count = to_number<std::size_t>(trim(count)).value_or(0);
  return shard.index < shard.count;
}

Shard from_launcher() {
  for (const auto& [rank_name, size_name] : kLaunchers) {
    const char* rank = std::getenv(rank_name);
    const char* size = std::getenv(size_name);
    if (rank == nullptr || size == nullptr || *rank == '\0' || *size == '\0') continue;
    if (Shard shard{.has_own_file = true}; read_shard(rank, size, shard)) return shard;
    throw UsageError(fmt::format("{} is '{}' and {} is '{}', which is no shard", rank_name, rank, size_name, size));
  }
  throw UsageError("--shard auto finds no rank: start tuner with srun, mpirun or mpiexec, or give --shard I/N");
}

}  // namespace

std::string Shard::own_file(const std::string& database) const {
  constexpr std::string_view kEnding = ".db";
  const std::size_t stem = database.size() - (database.ends_with(kEnding) ? kEnding.size() : 0);
  return fmt::format("{}.rank{}{}", database.substr(0, stem), index, kEnding);
}

Shard parse_shard(std::string_view text) {
  if (lower_case(trim(text)) == "auto") return from_launcher();
  const std::vector<std::string_view> parts = split(text, '/');
  if (Shard shard; parts.size() == 2 && read_shard(parts[0], parts[1], shard)) return shard;
  throw UsageError(fmt::format("--shard takes auto, or I/N with I from 0 to N-1, not '{}'", text));
}

}  // namespace tuned::internal::tuner

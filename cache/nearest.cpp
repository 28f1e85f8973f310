// Finds the stored problems nearest to a given one, without reading all of its kind.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cache/connection.hpp"
#include "cache/database.hpp"
#include "cache/rows.hpp"

namespace tuned::cache {
namespace {

constexpr std::size_t kAxes = std::tuple_size_v<Extents>;
constexpr std::size_t kMostProblems = 16;
constexpr int kMostSeeks = 800;

double gap(std::int64_t from, std::int64_t to) {
  const auto size = [](std::int64_t extent) { return static_cast<double>(std::max<std::int64_t>(extent, 1)); };
  return std::abs(std::log(size(from) / size(to)));
}

/// Branch and bound on the key of `records`, which is a tree of the extents: along each axis it goes outwards from the
/// problem's own extent, until the distance so far rules out the rest. So it meets the likeliest first.
class NearestSearch {
 public:
  NearestSearch(Sqlite& sqlite, const DeviceKey& device, const ProblemKey& problem, const ExtentRange& range)
      : sqlite_(&sqlite), device_(&device), device_id_(id_of(device)), problem_(&problem), range_(range) {
    std::string condition = "device = ? AND operation = ? AND kind = ?";
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      constexpr std::string_view kSeek =
          "SELECT extent{0} FROM records WHERE {1} AND extent{0} BETWEEN ? AND ? ORDER BY extent{0} {2} LIMIT 1";
      upward_.emplace_back(sqlite, fmt::format(kSeek, axis, condition, "ASC"));
      downward_.emplace_back(sqlite, fmt::format(kSeek, axis, condition, "DESC"));
      condition += fmt::format(" AND extent{} = ?", axis);
    }
  }

  void add_winners(std::vector<Winner>& winners) {
    descend(0, 0);
    // An earlier record may be the fresh one, where two releases share a file.
    Statement row(*sqlite_, fmt::format(R"(SELECT variant, time_us, fingerprint FROM records AS r WHERE {}
      ORDER BY complete DESC, created_us DESC, id DESC LIMIT 4)",
                                        kIsOfProblem));
    for (const auto& [distance, extents] : found_) {
      for (row.bind(device_id_, problem_->operation, problem_->kind, extents); row.next_row();) {
        winners.push_back({*device_, extents, row.text(), row.real().value_or(0), row.text()});
      }
    }
  }

 private:
  void descend(std::size_t axis, double distance) {
    if (axis == kAxes) {
      found_.emplace(distance, path_);
      if (found_.size() > kMostProblems) found_.erase(std::prev(found_.end()));
      return;
    }
    const std::int64_t own = problem_->extents[axis];
    std::optional<std::int64_t> below = at_most(axis, own);
    std::optional<std::int64_t> above = beyond(axis, own);
    while ((below || above) && seeks_ < kMostSeeks) {
      const bool goes_down = below && (!above || gap(*below, own) <= gap(*above, own));
      const std::int64_t extent = path_[axis] = goes_down ? *below : *above;
      const double further = distance + gap(extent, own);
      if (found_.size() == kMostProblems && further >= found_.rbegin()->first) return;
      descend(axis + 1, further);
      if (goes_down) {
        below = extent > range_.least[axis] ? at_most(axis, extent - 1) : std::nullopt;
      } else {
        above = beyond(axis, extent);
      }
    }
  }

  std::optional<std::int64_t> at_most(std::size_t axis, std::int64_t extent) {
    return seek(downward_[axis], axis, range_.least[axis], std::min(extent, range_.most[axis]));
  }

  std::optional<std::int64_t> beyond(std::size_t axis, std::int64_t extent) {
    if (extent >= range_.most[axis]) return std::nullopt;
    return seek(upward_[axis], axis, std::max(extent + 1, range_.least[axis]), range_.most[axis]);
  }

  std::optional<std::int64_t> seek(Statement& query, std::size_t axis, std::int64_t least, std::int64_t most) {
    ++seeks_;
    query.bind(device_id_, problem_->operation, problem_->kind);
    for (std::size_t before = 0; before < axis; ++before) query.bind(path_[before]);
    if (!query.bind(least, most).next_row()) return std::nullopt;
    const std::int64_t extent = query.integer();
    query.reset();
    return extent;
  }

  Sqlite* sqlite_;
  const DeviceKey* device_;
  std::string device_id_;
  const ProblemKey* problem_;
  ExtentRange range_;
  std::vector<Statement> upward_;
  std::vector<Statement> downward_;

  Extents path_{};
  std::multimap<double, Extents> found_;
  int seeks_ = 0;
};

}  // namespace

double distance(const Extents& from, const Extents& to) {
  double sum = 0;
  for (std::size_t axis = 0; axis < kAxes; ++axis) sum += gap(from[axis], to[axis]);
  return sum;
}

std::vector<Winner> Database::winners_near(const DeviceKey& device, const ProblemKey& problem,
                                           const ExtentRange& range) const {
  std::vector<Winner> winners;
  connection_->read([&](Sqlite& sqlite) { NearestSearch(sqlite, device, problem, range).add_winners(winners); });
  return winners;
}

std::vector<Winner> Database::winners_near(std::string_view architecture, const ProblemKey& problem) const {
  std::vector<Winner> winners;
  connection_->read([&](Sqlite& sqlite) {
    Statement row(sqlite,
                  fmt::format("SELECT {} FROM devices AS d WHERE architecture = ? ORDER BY id", kDeviceColumns));
    for (row.bind(architecture); row.next_row();) {
      const DeviceKey device = read_device(row);
      NearestSearch(sqlite, device, problem, {}).add_winners(winners);
    }
  });
  return winners;
}

}  // namespace tuned::cache

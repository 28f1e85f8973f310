#include "base/resources.hpp"

#include <doctest/doctest.h>

#include <climits>

#include "support/files.hpp"

TEST_CASE("a CPU quota counts wherever it is in a process's control groups, in either version") {
  using tuned::internal::quota_cores;
  const tuned::testing::TemporaryFolder root;
  std::filesystem::create_directories(root / "slice/job");
  std::filesystem::create_directories(root / "cpu/job");
  tuned::testing::write_file(root / "slice/job/cpu.max", "max 100000\n");
  tuned::testing::write_file(root / "cpu/job/cpu.cfs_quota_us", "-1\n");
  tuned::testing::write_file(root / "cpu/job/cpu.cfs_period_us", "100000\n");
  CHECK(quota_cores("0::/slice/job\n2:cpu,cpuacct:/job\n", root.path()) == INT_MAX);

  tuned::testing::write_file(root / "slice/cpu.max", "250000 100000\n");
  CHECK(quota_cores("0::/slice/job\n", root.path()) == 3);
  tuned::testing::write_file(root / "cpu/job/cpu.cfs_quota_us", "50000\n");
  CHECK(quota_cores("2:cpu,cpuacct:/job\n", root.path()) == 1);
  CHECK(quota_cores("3:cpuset:/job\n", root.path()) == INT_MAX);
  tuned::testing::write_file(root / "cpu.max", "200000 100000\n");  // as a container sees its own
  CHECK(quota_cores("0::/\n", root.path()) == 2);
}

#include "worker/schedule.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <latch>

namespace tuned::internal::tuner {
namespace {

struct Fleet {
  Target first{0, {"A", ""}};
  Target second{1, {"A", ""}};
  Target other{2, {"B", ""}};
  Target cpu{std::nullopt, {"C", ""}};
  std::vector<Target> targets{cpu, first, second, first, other};
  std::vector<Job> jobs{{first, {}}, {first, {}}, {other, {}}, {cpu, {}}, {first, {}}, {other, {}}};
};

TEST_CASE_FIXTURE(Fleet, "all GPUs work at once, those of a model share its jobs, and the CPU comes last") {
  std::latch all_at_work(3);
  std::atomic<int> done = 0;
  std::array<std::atomic<int>, 6> runs{};
  CHECK(run_jobs(targets, jobs, std::nullopt, [&](const Target& target, std::size_t job) {
          if (job < 3) all_at_work.arrive_and_wait();
          CHECK(target.info.name == jobs[job].model.info.name);
          CHECK((target.gpu || done == 5));
          ++runs.at(job);
          return ++done > 0;
        }) == 0);
  for (const auto& count : runs) CHECK(count == 1);
}

TEST_CASE_FIXTURE(Fleet, "the least budget allows a device one search, and stored problems do not count") {
  CHECK(run_jobs(targets, jobs, 1e-12, [](const Target&, std::size_t) { return true; }) == 2);
  CHECK(run_jobs(targets, jobs, 1e-12, [](const Target&, std::size_t) { return false; }) == 0);
}

TEST_CASE_FIXTURE(Fleet, "a fault on one GPU ends the run") {
  const auto work = [](const Target& target, std::size_t) {
    CHECK(target.gpu);
    return target.gpu == 2 ? throw std::runtime_error("it fell off the bus") : true;
  };
  CHECK_THROWS_WITH(run_jobs(targets, jobs, std::nullopt, work), "it fell off the bus");
}

}  // namespace
}  // namespace tuned::internal::tuner

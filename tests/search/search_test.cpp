#include "search/search.hpp"

#include <doctest/doctest.h>

#include <map>
#include <set>

#include "dispatch/fake_operation.hpp"
#include "search/statistics.hpp"

namespace tuned::internal::search {
namespace {

using fake::kFallback;
using fake::kFastest;
using fake::kSecondFastest;

/// Its clock advances by what it is asked to compile and run.
struct ScriptedBench : Bench {
  double now_s() override { return clock_s; }
  int jobs() override { return cores; }
  std::vector<std::string> missing_kernels(const Variant& variant) override {
    const std::string key =
        variant.strategy->plan(task.problem, task.device, variant.config, INT64_MAX)->kernels[0].entry;
    return compiled.contains(key) ? std::vector<std::string>{} : std::vector{key};
  }
  void build(std::span<const Variant> variants) override {
    const std::size_t before = compiled.size();
    for (const Variant& variant : variants) {
      for (const std::string& key : missing_kernels(variant)) compiled.insert(key);
    }
    if (compiled.size() > before) round_sizes.push_back(static_cast<int>(compiled.size() - before));
    clock_s += compile_s * static_cast<double>(ceil_div(static_cast<int64_t>(compiled.size() - before), cores));
  }
  double first_trial(const Variant& variant) override {
    REQUIRE(missing_kernels(variant).empty());
    return run(variant, 1);
  }
  void other_trials(const Variant& variant) override {
    run(variant, 2);
    checked.insert(to_string(variant));
    if (to_string(variant).starts_with(wrong)) throw Rejection(Rejection::Cause::wrong_result, "a wrong bit");
  }
  double time_us(const Variant& variant, int count) override {
    samples.push_back(to_string(variant));
    return run(variant, count);
  }

  double run(const Variant& variant, int count) {
    const std::string name = to_string(variant);
    double time_us = dynamic_cast<const fake::FakeStrategy&>(*variant.strategy).true_us(task.problem, variant.config);
    if (disturbance) time_us *= disturbance(name);
    runs[name] += count;
    clock_s += count * time_us / 1e6;
    return time_us;
  }

  /// The winner's name.
  std::string search(int64_t size = 1'500'000) {
    task.problem = operation.problem(size);
    clock_s = 0;
    runs.clear();
    round_sizes.clear();
    result = find_fastest(task, *this);
    return result.has_winner() ? to_string(result.outcomes.front().variant) : "";
  }

  [[nodiscard]] const Outcome& outcome(std::string_view name) const {
    const auto found = std::ranges::find(result.outcomes, parse_variant(operation, name), &Outcome::variant);
    REQUIRE(found != result.outcomes.end());
    return *found;
  }

  fake::FakeOperation operation;
  Task task{{}, {}, kCallEffort};
  Result result;

  int cores = 16;
  double compile_s = 2;
  std::string wrong = "none";
  std::function<double(const std::string&)> disturbance;

  double clock_s = 0;
  std::set<std::string> compiled;
  std::vector<int> round_sizes;
  std::map<std::string, int> runs;
  std::set<std::string> checked;
  std::vector<std::string> samples;
};

TEST_CASE_FIXTURE(ScriptedBench, "on many cores a cold search and a further shape keep their budgets") {
  operation.plain.slowness = 30;
  CHECK(search() == kFastest);
  CHECK(result.complete);
  CHECK(clock_s < 5);
  CHECK(round_sizes.front() == cores);

  CHECK(search(2'000'000) == kFastest);
  CHECK(result.complete);
  CHECK(clock_s < 0.5);
}

TEST_CASE_FIXTURE(ScriptedBench, "moves alone reach the fastest, across a rejected value") {
  cores = 1;
  compile_s = 0.01;
  task.effort.extras = 0;
  CHECK(search() == kFastest);
  CHECK(runs.size() < 30);
}

TEST_CASE_FIXTURE(ScriptedBench, "the next best by estimate are tried, which finds what no move leads to") {
  compile_s = 0.01;
  const std::string island = "tiled{tile=1,stages=4,order=1}";
  disturbance = [&](const std::string& name) { return name == island ? 0.5 : 1; };
  CHECK(search() == island);
}

TEST_CASE_FIXTURE(ScriptedBench, "moves start from a close runner-up strategy too") {
  task.effort.extras = 0;
  compile_s = 0.01;
  cores = 1;
  operation.shy.declines_with.reset();
  operation.shy.slowness = 1.2;
  disturbance = [](const std::string& name) { return name == "shy{width=1}" ? 0.2 : 1; };
  CHECK(search() == "shy{width=1}");
  operation.shy.slowness = 1.3;
  task.incumbent = parse_variant(operation, kFastest);
  CHECK(search() == kFastest);
}

TEST_CASE_FIXTURE(ScriptedBench, "every candidate is accounted for") {
  search();
  CHECK(outcome("shy").note == "declined: it is shy");
  CHECK(outcome("plain{width=2}").note == "dropped after one run");
  CHECK(runs["plain{width=2}"] == 1);
  CHECK(checked.contains(kFallback));
  CHECK(checked.contains(kFastest));
  CHECK(checked.size() <= 5);
  const auto time = [](const Outcome& one) { return one.time_us.value_or(1e30); };
  CHECK(std::ranges::is_sorted(result.outcomes, {}, time));

  operation.plain.slowness = 5000;
  search();
  CHECK(outcome("plain{width=2}").note.starts_with("not tried: the budget"));
  CHECK_FALSE(runs.contains("plain{width=2}"));
}

TEST_CASE_FIXTURE(ScriptedBench, "on two cores a call's search is cut short, and calibration completes it") {
  cores = 2;
  CHECK_FALSE(search().empty());
  CHECK_FALSE(result.complete);
  CHECK(clock_s < kCallEffort.cold_s + compile_s);

  task.effort = kCalibrationEffort;
  compile_s = 100;
  search();
  CHECK(result.complete);
}

TEST_CASE_FIXTURE(ScriptedBench, "a search that starts from a few stored kernels still compiles its moves") {
  compiled = {"tiled{tile=1,stages=1}"};
  compile_s = 0.5;
  CHECK(search() == kFastest);
}

TEST_CASE_FIXTURE(ScriptedBench, "an exhaustive search times everything whose estimate is within reach") {
  task.effort.exhaustive = true;
  cores = 2;
  const std::string island = "tiled{tile=2,stages=4,order=1}";
  disturbance = [&](const std::string& name) { return name == island ? 0.5 : 1; };
  operation.shy.declines_with.reset();
  CHECK(search() == island);
  for (const Estimate& tiled : rank_variants({&operation.tiled, {}}, task.problem, task.device)) {
    CHECK(runs.contains(to_string(tiled.variant)));
  }
  CHECK_FALSE(compiled.contains("shy{width=1}"));
}

TEST_CASE_FIXTURE(ScriptedBench, "nothing wins without passing every trial") {
  wrong = kFastest;
  CHECK(search() == kSecondFastest);
  CHECK(outcome(kFastest).note == "a wrong bit");
  CHECK_FALSE(outcome(kFastest).time_us.has_value());

  wrong = "tiled";
  operation.plain.slowness = 5000;
  CHECK(search() == kFallback);
  wrong = "";
  CHECK(search().empty());
}

TEST_CASE_FIXTURE(ScriptedBench, "finalists are timed again by turns, so that early luck does not win") {
  disturbance = [&](const std::string& name) { return name == kSecondFastest && checked.empty() ? 0.9 : 1; };
  CHECK(search() == kFastest);
  const auto last = samples.rbegin();
  CHECK(std::set(last, last + 4).size() == 4);
  CHECK(std::equal(last, last + 4, last + 4));
}

TEST_CASE_FIXTURE(ScriptedBench, "a challenger must beat the earlier winner by more than the noise") {
  task.incumbent = parse_variant(operation, kSecondFastest);
  CHECK(search() == kFastest);
  CHECK(samples.front() == kSecondFastest);

  SUBCASE("the gain is tiny") {
    disturbance = [](const std::string& name) { return name == kFastest ? 1.03 : 1; };
  }
  SUBCASE("the times are unsteady") {
    disturbance = [counts = std::map<std::string, int>()](const std::string& name) mutable {
      return 1 + 0.05 * (counts[name]++ % 3);
    };
  }
  CHECK(search() == kSecondFastest);
}

TEST_CASE("samples are summed up by medians") {
  CHECK(median({9, 1, 2}) == 2);
  CHECK(median({9, 1}) == 1);
  CHECK(relative_spread({9, 10, 11, 12, 500}) == doctest::Approx(1.0 / 11));
  CHECK(runs_per_sample(0) == 32);
  CHECK(runs_per_sample(50) == 5);
  CHECK(runs_per_sample(1e6) == 1);
}

}  // namespace
}  // namespace tuned::internal::search

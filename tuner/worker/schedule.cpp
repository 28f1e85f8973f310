#include "worker/schedule.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <thread>

#include "store/records.hpp"

namespace tuned::internal::tuner {
namespace {

class Schedule {
 public:
  Schedule(std::span<const Job> jobs, std::optional<double> budget_s) : budget_s_(budget_s) {
    for (std::size_t job = 0; job < jobs.size(); ++job) waiting_[device_key(jobs[job].model.info)].push_back(job);
  }

  void serve(const Target& target, const JobWork& work) {
    int searches = 0;
    double searching_s = 0;
    try {
      while (searches == 0 || !budget_s_ || elapsed_s() + searching_s / searches <= *budget_s_) {
        const std::optional<std::size_t> job = take(target);
        if (!job) return;
        const double start_s = elapsed_s();
        if (!work(target, *job)) continue;
        ++searches;
        searching_s += elapsed_s() - start_s;
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  /// For when all threads have ended.
  [[nodiscard]] std::size_t finish() const {
    if (failure_) std::rethrow_exception(failure_);
    std::size_t left = 0;
    for (const auto& [model, jobs] : waiting_) left += jobs.size();
    return left;
  }

 private:
  std::optional<std::size_t> take(const Target& target) {
    const std::scoped_lock lock(mutex_);
    std::deque<std::size_t>& jobs = waiting_[device_key(target.info)];
    if (failure_ || jobs.empty()) return std::nullopt;
    const std::size_t job = jobs.front();
    jobs.pop_front();
    return job;
  }

  [[nodiscard]] double elapsed_s() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  std::optional<double> budget_s_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  std::map<cache::DeviceKey, std::deque<std::size_t>> waiting_;
  std::exception_ptr failure_;
};

}  // namespace

std::size_t run_jobs(std::span<const Target> targets, std::span<const Job> jobs, std::optional<double> budget_s,
                     const JobWork& work) {
  Schedule schedule(jobs, budget_s);
  std::map<int, std::jthread> gpus;
  for (const Target& target : targets) {
    if (target.gpu) gpus.try_emplace(*target.gpu, [&] { schedule.serve(target, work); });
  }
  gpus.clear();
  const auto cpu = std::ranges::find_if(targets, [](const Target& target) { return !target.gpu; });
  if (cpu != targets.end()) schedule.serve(*cpu, work);
  return schedule.finish();
}

}  // namespace tuned::internal::tuner

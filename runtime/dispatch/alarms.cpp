#include "dispatch/alarms.hpp"
#include "core/operation.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>
#include <vector>

namespace tuned::internal {
namespace {

/// Words are never freed or used again, so all runtimes cut them from the same pages.
uint32_t* new_word(Device& device) {
  constexpr std::size_t kPageWords = 1024;
  struct Pages {
    std::vector<uint32_t*> all;
    std::size_t words_used = 0;
  };
  static auto* const mutex = new Mutex;
  static auto* const by_device = new std::map<uint64_t, Pages>;
  const std::scoped_lock lock(*mutex);
  Pages& pages = (*by_device)[device.id()];
  if (pages.words_used == pages.all.size() * kPageWords) {
    std::byte* page = device.allocate_on_host(kPageWords * sizeof(uint32_t));
    if (page == nullptr) return nullptr;
    pages.all.push_back(reinterpret_cast<uint32_t*>(page));
  }
  return new (pages.all.back() + pages.words_used++ % kPageWords) uint32_t(0);
}

}  // namespace

uint32_t* Alarms::word_for(const Problem& problem, Device& device, std::string_view warning) {
  const auto find = [&]() -> uint32_t* {
    for (const Alarm* alarm = newest_; alarm != nullptr; alarm = alarm->older) {
      const bool is_same_kind = alarm->problem.operation == problem.operation && alarm->problem.kind == problem.kind;
      if (is_same_kind && alarm->device_id == device.id()) return alarm->word;
    }
    return nullptr;
  };
  if (uint32_t* known = find()) return known;
  uint32_t* word = new_word(device);
  const std::scoped_lock lock(mutex_);
  if (uint32_t* known = find(); known != nullptr || word == nullptr) return known;
  const Label label = problem.operation->label(problem);
  const std::string message =
      fmt::format("{} {} {}: {}", problem.operation->name(), label.dtype, label.details, warning);
  newest_ = &alarms_.emplace_back(problem, device.id(), word, message, newest_.load());
  return word;
}

// Only the device of a call is known to be alive, and with it the memory of its words.
void Alarms::report(const Device& device, const LogSink& sink) {
  for (Alarm* alarm = newest_; alarm != nullptr; alarm = alarm->older) {
    if (alarm->was_reported || alarm->device_id != device.id() || std::atomic_ref(*alarm->word) == 0) continue;
    if (!alarm->was_reported.exchange(true)) warn(sink, alarm->message);
  }
}

}  // namespace tuned::internal

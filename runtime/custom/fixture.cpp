#include "custom/fixture.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "core/blind_check.hpp"
#include "custom/expectation.hpp"

namespace tuned::internal::custom {
namespace {

class CallFixture final : public Fixture {
 public:
  CallFixture(const Declaration& declaration, const Arguments& given, Device& device, Stream stream, const Linker& link,
              const Models& models)
      : site_(declaration, given, device, stream), comparer_(device, stream, link), copies_(site_) {
    if (const auto stray = add_trial(Sample(site_), models, has_reference())) {
      fail(ErrorCode::invalid_argument, "the {} of {} {}", has_reference() ? "reference" : "default config",
           declaration.name, *stray);
    }
    if (!has_inputs()) return;
    add_varied_trials(models);
    if (const auto blank = trials_.back().sample().blank_input(comparer_)) {
      fail_as_blind(fmt::format("argument {} holds only zeros", *blank));
    }
    if (std::ranges::none_of(trials_, &Expectation::is_telling))
      fail_as_blind("no result becomes anything but 0 or NaN");
  }

  [[nodiscard]] int copies() const override { return copies_.count(); }
  [[nodiscard]] const void* arguments(int copy) const override { return &copies_.arguments(copy); }

  /// A kernel that finds its own results may take another time, or overrun a buffer that it appends to.
  int begin_timing(int runs) override {
    if (!std::exchange(holds_callers_inputs_, true)) trials_.front().begin();
    for (std::size_t index = 0; index < site_.regions.size(); ++index) {
      const Region& region = site_.regions[index];
      if (!region.is_read || !region.is_written) continue;
      for (int copy = 0; copy < copies(); ++copy) copies_.restore_contents(copy, index, region.source);
      runs = std::min(runs, copies());
    }
    return runs;
  }

  [[nodiscard]] int trials() const override { return static_cast<int>(trials_.size()); }

  const void* begin_trial(int trial) override {
    holds_callers_inputs_ = false;
    return &trials_.at(trial).begin();
  }

  std::optional<std::string> judge_trial(int trial) override {
    std::optional<std::string> fault = trials_.at(trial).fault();
    holds_callers_inputs_ = trial == 0 && !fault;
    if (fault && trial != 0) *fault += ", once the zeros, ones and constants among the arguments were varied";
    return fault;
  }

 private:
  [[nodiscard]] bool has_reference() const {
    return site_.declaration.reference != nullptr || !site_.declaration.reference_function.empty();
  }

  /// Without any, no other data could be better.
  [[nodiscard]] bool has_inputs() const {
    return std::ranges::any_of(site_.declaration.parameters, [](const Parameter& parameter) {
      return parameter.role != TUNED_ROLE_OUT && !parameter.is_size();
    });
  }

  /// Gives the stray write of the reference, or else of the default config.
  std::optional<std::string> add_trial(Sample sample, const Models& models, bool asks_reference) {
    Expectation& trial = trials_.emplace_back(site_, copies_, comparer_, std::move(sample));
    const Arguments& arguments = trial.begin();
    if (!asks_reference) {
      models.run_default(arguments);
    } else if (site_.declaration.reference != nullptr) {
      trial.call_reference();
    } else {
      models.run_reference_function(arguments);
    }
    std::optional<std::string> stray = trial.stray_write();
    if (!stray) trial.learn();
    return stray;
  }

  /// A reference may count on the caller's data: on an answer computed beforehand, or on two copies of one table. So
  /// the default config stands in for it here, once it has shown itself right.
  void add_varied_trials(const Models& models) {
    const bool asks_reference =
        has_reference() && (!trials_.front().is_telling() || !default_passes(trials_.front(), models));
    add_gentle_and_bold(models, asks_reference);
    // Symbols are varied only where the default config stands in.
    const bool has_symbols = std::ranges::count(site_.declaration.parameters, TUNED_ROLE_SYMBOL, &Parameter::role) != 0;
    if (asks_reference && has_symbols && default_passes(trials_.back(), models)) add_gentle_and_bold(models, false);
  }

  void add_gentle_and_bold(const Models& models, bool asks_reference) {
    for (const bool is_bold : {false, true}) {
      if (is_bold && trials_.back().is_rich()) return;
      Sample sample(site_);
      sample.vary_gently(comparer_);
      if (is_bold) sample.vary_the_rest(comparer_);
      if (!asks_reference) sample.vary_symbols(comparer_);
      if (!sample.is_varied()) continue;

      const bool has_strayed = add_trial(std::move(sample), models, asks_reference).has_value();
      // Varied data may break what the kernel counts on, and leave its results to chance.
      if (has_strayed || (!asks_reference && !default_passes(trials_.back(), models))) trials_.pop_back();
    }
  }

  static bool default_passes(Expectation& trial, const Models& models) {
    try {
      models.run_default(trial.begin());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::compile_error && error.code() != ErrorCode::unsupported) throw;
      return false;
    }
    return !trial.fault();
  }

  [[noreturn]] void fail_as_blind(std::string_view why) const {
    throw BlindCheck(fmt::format("this data could not show a wrong config of {}: {}", site_.declaration.name, why));
  }

  Site site_;
  Comparer comparer_;
  Copies copies_;
  std::deque<Expectation> trials_;
  bool holds_callers_inputs_ = false;  ///< in the first copies, on which trials run
};

}  // namespace

std::unique_ptr<Fixture> make_call_fixture(const Declaration& declaration, const Arguments& given, Device& device,
                                           Stream stream, const Linker& link, const Models& models) {
  return std::make_unique<CallFixture>(declaration, given, device, stream, link, models);
}

}  // namespace tuned::internal::custom

// Judges the stopping rule, and others like it, on the log of sweeps that ran to their limit.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "fftune/error.hpp"
#include "tune/rules.hpp"
#include "tune/stopping.hpp"

namespace fftune::bench {
namespace {

using detail::Screening;
using detail::StoppingRule;
using detail::Timeline;

constexpr const char* kUsage = R"(usage: fftune-bench-stopping LOG

LOG is the stderr of sweeps that were given a time limit, and so did not end early:
  FFTUNE_LOG=debug fftune tune --file LIST --cache :memory: --time-limit 10 2> LOG

Shows when the library's stopping rule would have ended each sweep, and the loss: the best time until then
over the best of the whole sweep. Then it sums up other values of the rule's parameters.
)";

struct LoggedSweep {
  std::string problem;
  Timeline timeline;
};

std::vector<LoggedSweep> read_log(const std::string& path) {
  constexpr std::string_view kPrefix = "fftune: debug: ";
  std::ifstream file(path);
  if (!file) throw InputError("cannot read " + path);
  std::vector<LoggedSweep> sweeps;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    const std::size_t label = line.find(Timeline::kLabel);
    if (label == std::string::npos || !line.starts_with(kPrefix)) continue;
    try {
      Timeline timeline = Timeline::parse(line.substr(label + Timeline::kLabel.size()));
      if (timeline.screenings.empty()) throw InputError("the timeline has no trial");
      sweeps.push_back({line.substr(0, label).substr(kPrefix.size()), std::move(timeline)});
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}, line {}: {}", path, number, error.what()));
    }
  }
  if (sweeps.empty()) throw InputError(path + " has no timeline; was FFTUNE_LOG=debug set?");
  return sweeps;
}

struct Ending {
  std::size_t trials;
  double seconds;
  double loss;
};

double best_ms(std::span<const Screening> screenings) {
  return std::ranges::min(screenings, {}, &Screening::time_ms).time_ms;
}

/// The arrays, finals and checks are taken to cost what they did in the logged sweep.
Ending ending_of(const Timeline& timeline, const StoppingRule& rule) {
  const std::span<const Screening> all = timeline.screenings;
  for (std::size_t count = 1; count <= all.size(); ++count) {
    if (!rule.is_met(all.first(count), timeline.floor_ms)) continue;
    const double saved = timeline.screening_seconds - all[count - 1].ended_at;
    return {count, timeline.total_seconds - saved, best_ms(all.first(count)) / best_ms(all)};
  }
  return {all.size(), timeline.total_seconds, 1};
}

void print_summary(const std::vector<LoggedSweep>& sweeps, const StoppingRule& rule) {
  std::vector<double> seconds;
  double log_sum = 0;
  double worst = 1;
  for (const LoggedSweep& sweep : sweeps) {
    const Ending ending = ending_of(sweep.timeline, rule);
    seconds.push_back(ending.seconds);
    log_sum += std::log(ending.loss);
    worst = std::max(worst, ending.loss);
  }
  fmt::print("real_gain={:.2f} fruitless_kernels={:<2} informed_kernels={:<2} stragglers={:<2}  ",
             rule.real_gain, rule.fruitless_kernels, rule.informed_kernels, rule.stragglers);
  fmt::print("median {:.2f} s, mean loss {:.3f}, worst {:.3f}\n", detail::median_of(seconds),
             std::exp(log_sum / static_cast<double>(sweeps.size())), worst);
}

void judge(const std::vector<LoggedSweep>& sweeps) {
  fmt::print("first kernel  ends at  of       trials  of    loss   problem\n");
  for (const auto& [problem, timeline] : sweeps) {
    const Ending ending = ending_of(timeline, {});
    const auto first = std::ranges::find_if(timeline.screenings, &Screening::was_compiled);
    fmt::print("{:<12}  {:5.2f} s  {:5.2f} s  {:<6}  {:<4}  {:.3f}  {}\n",
               first == timeline.screenings.end() ? "none" : fmt::format("{:.2f} s", first->ended_at),
               ending.seconds, timeline.total_seconds, ending.trials, timeline.screenings.size(), ending.loss,
               problem);
  }
  fmt::print("\nThe library's rule, with the geometric mean of the losses:\n");
  print_summary(sweeps, {});
  fmt::print("\nOthers:\n");
  for (const double gain : {1.01, 1.02, 1.03, 1.05}) {
    for (const int fruitless : {8, 12, 16, 24, 32, 40}) {
      for (const int informed : {0, 6, 10, 14, 20}) {
        for (const int stragglers : {0, 4, 28}) {
          if (informed <= fruitless) print_summary(sweeps, {gain, fruitless, informed, stragglers});
        }
      }
    }
  }
}

}  // namespace
}  // namespace fftune::bench

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    if (std::ranges::count(words, "--help") != 0) {
      fmt::print("{}", fftune::bench::kUsage);
      return 0;
    }
    if (words.size() != 1) throw fftune::InputError("give one log file; try --help");
    fftune::bench::judge(fftune::bench::read_log(words[0]));
    return 0;
  } catch (const fftune::InputError& error) {
    fmt::print(stderr, "fftune-bench-stopping: {}\n", error.what());
    return 2;
  }
}

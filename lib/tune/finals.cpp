#include "tune/finals.hpp"

#include <algorithm>

#include "tune/rules.hpp"

namespace fftune::detail {
namespace {

constexpr std::size_t kFastestFinalists = 4;
constexpr int kFewestRounds = 2;
constexpr int kMostRounds = 8;

struct Finalist {
  Candidate* candidate;
  std::vector<double> samples;
};

/// Drops those that have lost; true if the order of the rest is known.
bool settle(std::vector<Finalist>& field, const Candidate* reference) {
  if (field.empty()) return true;
  const auto time_of = [](const Finalist& one) { return one.candidate->time_ms; };
  const Candidate& leader = *std::ranges::min_element(field, {}, time_of)->candidate;
  std::erase_if(field, [&](const Finalist& one) {
    return one.candidate != reference && beats(leader, *one.candidate);
  });
  return std::ranges::all_of(field, [&](const Finalist& one) {
    return one.candidate == &leader || is_settled(leader, *one.candidate);
  });
}

}  // namespace

std::vector<Candidate*> pick_finalists(std::vector<Candidate*> timed) {
  if (timed.empty()) return {};
  std::ranges::stable_sort(timed, {}, &Candidate::time_ms);
  const double best_ms = timed.front()->time_ms;
  std::erase_if(timed,
                [&](const Candidate* candidate) { return !is_contender(candidate->time_ms, best_ms); });
  std::vector<const Trial*> trials(timed.begin(), timed.end());
  const Trial* frugal = choose(trials, nullptr);
  std::vector<Candidate*> finalists;
  for (Candidate* candidate : timed) {
    if (finalists.size() < kFastestFinalists || candidate == frugal) finalists.push_back(candidate);
  }
  return finalists;
}

Steps<std::vector<double>> hold_finals(Runner& runner, const std::vector<Candidate*>& finalists,
                                       const Candidate* reference, double seconds) {
  const double keep_back = runner.seconds_left() - seconds;
  std::vector<Finalist> field;
  field.reserve(finalists.size());
  for (Candidate* candidate : finalists) field.push_back({candidate, {}});
  std::vector<double> reference_medians;
  const auto goes_on = [&](int rounds) {
    std::erase_if(field, [](const Finalist& one) { return !one.candidate->has_time(); });
    if (rounds >= kFewestRounds && settle(field, reference)) return false;
    double cost = 0;
    for (const Finalist& one : field) cost += runner.revisit_cost(*one.candidate);
    // The first estimate may include one-off costs, such as loading a library, so it gets some slack.
    if (rounds == 0) cost /= 2;
    return rounds < kMostRounds && !runner.must_stop() && runner.seconds_left() - cost >= keep_back;
  };
  for (int rounds = 0; goes_on(rounds); ++rounds) {
    for (Finalist& one : field) {
      if (runner.must_stop()) break;
      const std::vector<double> samples = co_await runner.revisit(*one.candidate);
      if (samples.empty()) continue;
      if (one.candidate == reference) reference_medians.push_back(median_of(samples));
      one.samples.insert(one.samples.end(), samples.begin(), samples.end());
      summarize(one.samples, *one.candidate);
    }
    // The other way round next time, so that a steady trend favours no one.
    std::ranges::reverse(field);
  }
  co_return reference_medians;
}

}  // namespace fftune::detail

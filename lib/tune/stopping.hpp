#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

/// When a sweep may end before its time limit. This is pure code, so logged sweeps can be judged offline.
namespace fftune::detail {

/// A candidate's first timing. Moments are in seconds since the sweep began.
struct Screening {
  double proposed_at = 0;
  double ended_at = 0;
  double time_ms = 0;
  bool was_compiled = false;  ///< it had to wait for the compiler, which is what a sweep's time goes to
  int first_round_left = 0;   ///< seeds and listed recipes that were still waiting after it

  bool operator==(const Screening&) const = default;
};

/// It counts kernels and not seconds, so a machine that compiles slowly searches as widely as a fast one.
struct StoppingRule {
  /// A ratio of times. Smaller gains count once they add up to it.
  double real_gain = 1.02;
  /// Kernels that must have been timed since the last real gain: a little over one round.
  int fruitless_kernels = 16;
  /// Those among them that were proposed after the gain, and so could build on it.
  int informed_kernels = 14;
  /// Of the first round, how many may still be compiling. It holds the other routes, of which the kernels so
  /// far say nothing.
  int stragglers = 0;

  /// Whether more search is unlikely to pay. Nothing can be faster than `floor_ms`, which may be 0.
  bool is_met(std::span<const Screening> screenings, double floor_ms) const;
};

/// What the rule saw of one sweep.
struct Timeline {
  double floor_ms = 0;
  double screening_seconds = 0;  ///< until screening ended
  double total_seconds = 0;      ///< with the arrays, the finals and the checks
  std::vector<Screening> screenings;

  /// In the log, this stands between the problem and the text.
  static constexpr std::string_view kLabel = ": timeline: ";
  /// The three numbers, and then each screening's five, all on one line.
  std::string text() const;
  /// Throws InputError.
  static Timeline parse(const std::string& text);
};

}  // namespace fftune::detail

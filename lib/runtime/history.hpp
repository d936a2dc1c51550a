#pragma once

#include <optional>

#include "runtime/lookup/request.hpp"
#include "tune/sweep.hpp"

namespace fftune::detail {

/// Carries what the cache knows into a sweep, and the sweep's outcome back into a record.
class History {
 public:
  /// It has the tunable start on its first guess, and on so many others if no trial is known.
  History(const TuneRequest& request, std::size_t others);

  /// Whether the first seed is the tunable's guess, and no trial is known.
  bool starts_from_a_guess() const noexcept { return starts_from_a_guess_; }
  /// Fills in the seeds, the known trials and whether to explore.
  void brief(SweepTerms& terms) const;
  /// All but the effort and whether it is provisional. The outcome must have a winner.
  cache::Record record_of(const SweepOutcome& outcome) const;

 private:
  void continue_from(const cache::Record& record);
  void start_from_stale(const cache::Record& record);
  void seed_from_relatives(const cache::Lookup& lookup);
  void add_untried_relatives(const cache::Lookup& lookup);
  void add_guess(std::size_t others);
  void ban_faults();
  void add_seed(const std::string& text);
  /// The first that are valid and new.
  void add_seeds(const std::vector<std::string>& texts, std::size_t most);
  void add_known(const cache::Trial& trial);

  const TuneRequest& request_;
  std::vector<Recipe> seeds_;
  std::vector<Trial> known_;
  std::vector<cache::Trial> invalid_;  ///< stored winners that can no longer run
  std::vector<cache::Winner> earlier_winners_;
  std::vector<Recipe> earlier_finalists_;
  bool awaits_first_seed_ = false;
  bool starts_from_a_guess_ = false;
  bool explore_ = true;
  bool was_complete_ = true;
};

/// Whether kernels failed to compile, and no other recipe of their strategies ran.
bool lacked_compiler(const SweepOutcome& outcome);

}  // namespace fftune::detail

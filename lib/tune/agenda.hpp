#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tune/search.hpp"
#include "tune/sweep.hpp"

namespace fftune::detail {

/// Decides what a sweep tries next: seeds, listed recipes, the tunable's refinements and the search's
/// proposals. Recipes wait here while they compile, and those that are ready overtake them.
class Agenda {
 public:
  Agenda(Tunable& tunable, const Space& space, const SweepTerms& terms);

  /// Queues the first round, which leaves out `reference`, and starts its prefetching.
  void open(const std::optional<Recipe>& reference, double now);
  /// Nothing when no recipe is ready yet, or none is left.
  std::optional<Recipe> take(double now);
  void tell(const Trial& trial);

  /// Whether more may come, after take() gave nothing.
  bool is_waiting() const { return !queue_.empty(); }
  /// As SweepTerms::awaits_first_seed, until that is taken.
  bool awaits_first_seed() const { return !queue_.empty() && queue_.front().is_awaited; }
  bool took_first_seed() const { return taken_.is_awaited; }  ///< last of all
  /// Nothing unless it is ready.
  std::optional<Recipe> take_first_seed();
  /// One that had to be compiled, if any is ready.
  std::optional<Recipe> take_compiled();
  /// Whether some are compiling, and few compiled ones have been taken.
  bool awaits_first_kernels() const;
  /// All but the end and the time, for what take() last gave, or before that for the reference.
  Screening last_taken() const;

 private:
  struct Item {
    Recipe recipe;
    int round = 0;
    double proposed_at = 0;
    std::optional<bool> compiles{};  ///< known once it is announced
    bool is_awaited = false;
  };

  bool enqueue(const Recipe& recipe);
  void announce();
  void drop_hopeless();
  bool is_refine_due(double now, bool is_idle) const;
  void refine(double now);
  std::optional<Recipe> take_ready();
  Recipe take_out(std::vector<Item>::iterator item);
  std::optional<Recipe> take_from_search();

  Tunable& tunable_;
  const Space& space_;
  const SweepTerms& terms_;
  std::optional<SpaceSearch> search_;

  std::vector<Item> queue_;
  std::vector<Recipe> compiling_;
  std::set<std::string> seen_;
  std::vector<Timing> timings_;  ///< fastest first
  bool prefers_newest_ = false;
  Item taken_;
  int kernels_taken_ = 0;
  double now_ = 0;

  int round_ = 0;
  double round_start_ = 0;
  std::size_t round_size_ = 0;  ///< of the queue, when the round began
  bool has_news_ = false;       ///< a timing that refine() has not seen
  bool has_new_best_ = false;
};

}  // namespace fftune::detail

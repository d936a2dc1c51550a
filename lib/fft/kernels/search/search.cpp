#include "fft/kernels/search/search.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "fft/kernels/search/route_search.hpp"

namespace fftune::passes {

struct Search::Sample {
  std::vector<Variant> variants;
  double time_ms;
};

namespace {

constexpr std::size_t kVariantsPerPass = 40;
constexpr std::size_t kMostRoutes = 6;
/// A route that the model puts this far behind the best gets one try at most.
constexpr double kHopelessRatio = 1.45;
/// By the model, joining saves no more of a route's time.
constexpr double kLeastJoinedShare = 0.62;
constexpr std::size_t kMostJoinedRoutes = 3;
/// The passes that one round of parallel compiling yields.
constexpr std::size_t kRound = 14;
/// A strategy or a route that the model puts this far behind the best has little of the first round.
constexpr double kCloseRatio = 1.2;

/// Recipes that together need no more than so many passes compiled.
class Round {
 public:
  /// Its kernels are there already.
  void know(const Design& design) {
    texts_.insert(recipe_of(design).text());
    note_kernels(design);
  }

  /// Leaves out a design that is known, or that would start after `most` passes.
  void add(const Design& design, std::size_t most) {
    if (spent_ >= most) return;
    Recipe recipe = recipe_of(design);
    if (!texts_.insert(recipe.text()).second) return;
    spent_ += note_kernels(design);
    recipes_.push_back(std::move(recipe));
  }

  std::size_t spent() const { return spent_; }
  std::vector<Recipe> take() { return std::move(recipes_); }

 private:
  /// Gives the passes in those that are new.
  std::size_t note_kernels(const Design& design) {
    std::size_t passes = 0;
    for (const PassRange range : ranges_of(design.variants)) {
      if (kernels_.insert(kernel_name(design, range)).second) passes += range.count;
    }
    return passes;
  }

  static std::string kernel_name(const Design& design, PassRange range) {
    Recipe words;
    for (std::size_t pass = range.first; pass < range.first + range.count; ++pass) {
      Variant variant = design.variants[pass];
      variant.lag = 0;
      variant.group = 1;
      variant.overlap = false;
      write_variant(variant, std::to_string(pass), words);
    }
    return route_text(design.route) + ' ' + words.text();
  }

  std::set<std::string> texts_;
  std::set<std::string> kernels_;
  std::size_t spent_ = 0;
  std::vector<Recipe> recipes_;
};

bool has_same_kinds(const Route& a, const Route& b) {
  const auto kind_of = [](const Leg& leg) { return std::pair(leg.kind, leg.pieces.empty()); };
  return std::ranges::equal(a, b, {}, kind_of, kind_of);
}

Variant with_switches_of(Variant variant, const Variant& other) {
  variant.stored_twiddles = other.stored_twiddles;
  variant.streaming = other.streaming;
  variant.reuse = other.reuse;
  variant.overlap = other.overlap;
  variant.lag = other.lag;
  variant.group = other.group;
  return variant;
}

/// Each combination of the values. An empty list, which allows any value, stays as it is.
std::vector<Fixed> cells_of(const Fixed& fixed) {
  std::vector<Fixed> cells{fixed};
  for (const auto field : {&Fixed::ept, &Fixed::fpb, &Fixed::block, &Fixed::grid}) {
    if ((fixed.*field).empty()) continue;
    std::vector<Fixed> finer;
    for (const Fixed& cell : cells) {
      for (const std::int64_t value : fixed.*field) finer.emplace_back(cell).*field = {value};
    }
    cells = std::move(finer);
  }
  return cells;
}

/// Takes from the lists in turn, each as often as its weight says. Without weights, all are equal.
template <class T>
std::vector<T> interleaved(const std::vector<std::vector<T>>& lists,
                           const std::vector<double>& weights = {}) {
  std::multimap<double, const T*> by_place;
  for (std::size_t l = 0; l < lists.size(); ++l) {
    for (std::size_t i = 0; i < lists[l].size(); ++i)
      by_place.emplace((static_cast<double>(i) + 0.5) / (weights.empty() ? 1 : weights[l]), &lists[l][i]);
  }
  std::vector<T> merged;
  for (const auto& [place, item] : by_place) merged.push_back(*item);
  return merged;
}

/// The variants tried for one pass, fastest first. A recipe's time is the sum of its passes', so two recipes
/// that differ in one pass alone give the difference between those two variants.
template <class Samples>
std::vector<Variant> ranked_for_pass(const Samples& samples, std::size_t pass) {
  std::vector<std::pair<Variant, double>> known{{samples.front().variants[pass], 0}};
  const auto find = [&](const Variant& v) {
    return std::ranges::find(known, v, &std::pair<Variant, double>::first);
  };
  for (std::size_t next = 0; next < known.size(); ++next) {
    for (const auto& anchor : samples) {
      if (anchor.variants[pass] != known[next].first) continue;
      for (const auto& sample : samples) {
        bool comparable = true;
        for (std::size_t p = 0; p < anchor.variants.size(); ++p) {
          comparable = comparable && (p == pass || sample.variants[p] == anchor.variants[p]);
        }
        if (!comparable || find(sample.variants[pass]) != known.end()) continue;
        known.emplace_back(sample.variants[pass], known[next].second + sample.time_ms - anchor.time_ms);
      }
    }
  }
  std::ranges::stable_sort(known, {}, &std::pair<Variant, double>::second);
  std::vector<Variant> ranked;
  for (auto& [variant, extra_ms] : known) ranked.push_back(std::move(variant));
  return ranked;
}

}  // namespace

Recipe first_guess(const detail::Description& problem, const detail::DeviceLimits& limits,
                   const Fixed& fixed) {
  const std::vector<RankedRoute> routes = promising_routes(problem, limits, fixed);
  if (routes.empty()) return {};
  Design design{routes.front().route, {}};
  for (const Pass& pass : schedule_of(problem, design.route).passes)
    design.variants.push_back(quick_variant(pass, limits, fixed));
  return recipe_of(design);
}

void Search::Option::add_pass(std::vector<RankedVariant> ranked) {
  clocks.push_back(ranked.at(0).clocks);
  std::vector<Variant>& own = variants.emplace_back();
  for (RankedVariant& found : ranked) own.push_back(std::move(found.variant));
}

Design Search::Option::first_design() const {
  Design design{route, {}};
  for (const std::vector<Variant>& own : variants) design.variants.push_back(own.front());
  return design;
}

bool Search::Option::covers(const Design& design) const {
  const auto has_its_block = [&](PassRange range) {
    const Variant& own = variants[range.first].front();
    const Variant& other = design.variants[range.first];
    return range.count == 1 || (other.block == own.block && other.resident == own.resident);
  };
  return route_text(design.route) == route_text(route) && ranges_of(design.variants) == ranges &&
         std::ranges::all_of(ranges, has_its_block);
}

double Search::Option::total_clocks() const { return std::reduce(clocks.begin(), clocks.end()); }

Search::Search(const detail::Description& problem, const detail::DeviceLimits& limits, const Fixed& fixed)
    : limits_(limits), fixed_(fixed) {
  const std::vector<RankedRoute> routes = promising_routes(problem, limits, fixed);
  for (const RankedRoute& ranked : routes) {
    const auto is_alike = [&](const Option& option) { return has_same_kinds(option.route, ranked.route); };
    const auto is_rival = [&](const Option& option) {
      return (option.passes.size() == 1) == (ranked.passes == 1) &&
             (is_abreast(option.route) || !is_abreast(ranked.route));
    };
    const bool hopeless = ranked.clocks >= kHopelessRatio * routes[0].clocks;
    const bool has_a_chance =
        options_.size() < kMostRoutes && std::ranges::count_if(options_, is_alike) < 3 && !hopeless;
    if (!has_a_chance && std::ranges::any_of(options_, is_rival)) continue;
    Option& option =
        options_.emplace_back(Option{ranked.route, schedule_of(problem, ranked.route).passes, {}});
    for (const Pass& pass : option.passes) {
      option.ranges.push_back({option.variants.size()});
      option.add_pass(promising_variants(pass, limits, fixed, hopeless ? 1 : kVariantsPerPass));
    }
  }
  const std::size_t apart = options_.size();
  std::size_t joined = 0;
  for (const RankedRoute& ranked : routes) {
    if (joined == kMostJoinedRoutes || kLeastJoinedShare * ranked.clocks > routes[0].clocks) break;
    const std::size_t before = options_.size();
    add_joined(ranked.route, schedule_of(problem, ranked.route).passes, before == apart ? 4 : 1);
    if (options_.size() > before) ++joined;
  }
  std::ranges::stable_sort(options_, {}, &Option::total_clocks);
}

/// An option for each of the best few sizes of block.
void Search::add_joined(const Route& route, std::vector<Pass> passes, std::size_t blocks) {
  const std::vector<PassRange> ranges = promising_ranges(passes, limits_);
  if (ranges.size() == passes.size()) return;
  std::vector<std::vector<RankedBlock>> ranked(ranges.size());
  for (std::size_t r = 0; r < ranges.size(); ++r) {
    if (ranges[r].count == 1) continue;
    join_passes(ranges[r].of(passes));
    ranked[r] = promising_blocks(ranges[r].of(passes), limits_, fixed_);
    blocks = std::min(blocks, ranked[r].size());
  }
  for (std::size_t rank = 0; rank < blocks; ++rank) {
    Option& option = options_.emplace_back(Option{route, passes, ranges});
    for (std::size_t r = 0; r < ranges.size(); ++r) {
      const PassRange range = ranges[r];
      const Fixed fixed =
          range.count == 1 ? fixed_ : joined_in(fixed_, ranked[r][rank].block, ranked[r][rank].resident);
      for (const Pass& pass : range.of(passes))
        option.add_pass(promising_variants(pass, limits_, fixed, kVariantsPerPass));
      if (range.count == 1) continue;
      Design first = option.first_design();
      for (double& clocks : range.of(option.clocks)) clocks *= crowding(range.of(passes), limits_);
      time_joined(range.of(passes), range.of(first.variants), limits_);
      for (std::size_t pass = range.first; pass < range.first + range.count; ++pass) {
        for (Variant& variant : option.variants[pass])
          variant = with_switches_of(variant, first.variants[pass]);
      }
    }
  }
}

bool Search::leads(bool single_pass) const {
  return !options_.empty() && (options_.front().passes.size() == 1) == single_pass;
}

std::vector<Recipe> Search::first_recipes(bool single_pass) const {
  const auto is_own = [&](const Option& option) { return (option.passes.size() == 1) == single_pass; };
  const auto is_close = [&](const Option& option) {
    return option.total_clocks() < kCloseRatio * options_.front().total_clocks();
  };
  const auto first = std::ranges::find_if(options_, is_own);
  if (first == options_.end()) return {};
  const std::size_t most = leads(single_pass) ? kRound - 2 : is_close(*first) ? kRound / 3 : 1;
  Round round;
  round.add(first->first_design(), most);
  // The model does not count a reduction's writes, which are cheaper abreast.
  const auto abreast = std::ranges::find_if(
      options_, [&](const Option& option) { return is_own(option) && is_abreast(option.route); });
  if (abreast != options_.end()) round.add(abreast->first_design(), most);
  // Passes that are not joined compile side by side, so they are ready sooner, and tiles may help them.
  const auto is_apart = [&](const Option& option) {
    return is_own(option) && option.ranges.size() == option.passes.size();
  };
  auto apart = std::ranges::find_if(options_, [&](const Option& option) {
    return is_apart(option) && has_same_kinds(option.route, first->route);
  });
  if (apart == options_.end()) apart = std::ranges::find_if(options_, is_apart);
  if (apart != options_.end()) round.add(apart->first_design(), most);
  // The model compares routes of different kinds least well, so the best of each kind comes first.
  for (const bool takes_all : {false, true}) {
    for (const Option& option : options_) {
      const auto is_alike = [&](const Option& other) {
        return has_same_kinds(other.route, option.route) && other.ranges == option.ranges;
      };
      if (is_own(option) && is_close(option) &&
          (takes_all || &*std::ranges::find_if(options_, is_alike) == &option))
        round.add(option.first_design(), most * 3 / 4);
    }
  }
  std::vector<std::vector<Design>> changes(first->passes.size());
  for (std::size_t pass = 0; pass < changes.size(); ++pass) {
    for (const Variant& variant : first->variants[pass])
      changes[pass].emplace_back(first->first_design()).variants[pass] = variant;
  }
  for (const Design& design : interleaved(changes, first->clocks)) round.add(design, most);
  std::vector<Recipe> recipes = round.take();
  if (apart != options_.end()) add_fixed_grid(*apart, recipes);
  return recipes;
}

/// Someone who lists values wants to see every combination.
void Search::add_fixed_grid(const Option& option, std::vector<Recipe>& recipes) const {
  const std::vector<Fixed> cells = cells_of(fixed_);
  for (std::size_t c = 0; cells.size() > 1 && c < cells.size(); ++c) {
    Design design{option.route, {}};
    for (const Pass& pass : option.passes) {
      for (RankedVariant& best : promising_variants(pass, limits_, cells[c], 1)) {
        design.variants.push_back(std::move(best.variant));
      }
    }
    if (design.variants.size() < option.passes.size()) continue;
    if (std::ranges::count(recipes, recipe_of(design)) == 0) recipes.push_back(recipe_of(design));
  }
}

std::vector<Design> Search::designs_near(const Option& option, const std::vector<Sample>& samples) const {
  std::vector<std::vector<Variant>> tried;
  Design best{option.route, {}};
  for (std::size_t pass = 0; pass < option.passes.size(); ++pass) {
    tried.push_back(ranked_for_pass(samples, pass));
    best.variants.push_back(tried.back().front());
  }
  std::vector<std::vector<Design>> changes;
  for (std::size_t pass = 0; pass < option.passes.size(); ++pass) {
    const Variant& leader = best.variants[pass];
    const bool joins = is_joined(option.passes[pass]);
    // Switches that helped one variant tend to help the others.
    std::vector<Variant> crossed;
    for (std::size_t i = 1; i < std::min<std::size_t>(4, tried[pass].size()); ++i) {
      crossed.push_back(with_switches_of(tried[pass][i], leader));
      crossed.push_back(with_switches_of(leader, tried[pass][i]));
    }
    std::vector<Variant> fresh;
    for (const Variant& variant : option.variants[pass]) {
      if (std::ranges::find(tried[pass], variant) == tried[pass].end())
        fresh.push_back(with_switches_of(variant, leader));
    }
    std::vector<std::vector<Variant>> sources{{}, {}, crossed, fresh};
    std::size_t dealt = 0;
    for (Variant& variant :
         neighbours_of(option.passes[pass], leader, limits_,
                       joins ? joined_in(fixed_, leader.block, leader.resident) : fixed_)) {
      sources[dealt++ % 2].push_back(std::move(variant));
    }
    for (std::vector<Variant>& source : sources) {
      std::erase_if(source,
                    [&](const Variant& v) { return std::ranges::find(tried[pass], v) != tried[pass].end(); });
    }
    changes.emplace_back();
    for (const Variant& variant : interleaved(sources)) {
      changes.back().push_back(best);
      changes.back().back().variants[pass] = variant;
    }
  }
  std::vector<Design> designs{best};
  for (const PassRange range : option.ranges) {
    if (range.count > 1) std::ranges::move(retimed(best, range), std::back_inserter(designs));
  }
  std::ranges::move(interleaved(changes, option.clocks), std::back_inserter(designs));
  return designs;
}

std::vector<Recipe> Search::next_recipes(std::span<const Timing> timings) const {
  Round round;
  std::vector<std::vector<Sample>> samples(options_.size());
  std::vector<std::size_t> leaders;
  for (const Timing& timing : timings) {
    const Design design = design_of(timing.recipe);
    round.know(design);
    for (std::size_t o = 0; o < options_.size(); ++o) {
      if (!options_[o].covers(design)) continue;
      if (samples[o].empty() && timing.time_ms < 1.12 * timings[0].time_ms) leaders.push_back(o);
      samples[o].push_back({design.variants, timing.time_ms});
    }
  }
  for (std::size_t rank = 0; rank < std::min<std::size_t>(2, leaders.size()); ++rank) {
    const std::size_t most = round.spent() + (rank == 0 ? kRound - 3 : kRound / 4);
    for (const Design& design : designs_near(options_[leaders[rank]], samples[leaders[rank]]))
      round.add(design, most);
  }
  // The model may be wrong about those that the first round left out.
  const std::size_t most = round.spent() + kRound / 4;
  for (std::size_t i = 0; i < options_.size(); ++i) {
    const std::size_t o = (i + timings.size()) % options_.size();  // so that one that fails blocks no other
    const bool is_own = (options_[o].passes.size() == 1) == (timings[0].recipe.word("strategy") == "block");
    if (is_own && samples[o].empty()) round.add(options_[o].first_design(), most);
  }
  return round.take();
}

}  // namespace fftune::passes

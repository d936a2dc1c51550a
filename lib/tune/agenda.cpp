#include "tune/agenda.hpp"

#include <algorithm>

#include "tune/narrowing.hpp"

namespace fftune::detail {
namespace {

/// A round ends when no more than this share of it is still waiting.
constexpr double kStragglerShare = 0.4;
/// Shares of the time limit: the longest round, and the shortest that a new best may end.
constexpr double kLongestRound = 0.15;
constexpr double kShortestRound = 0.03;
constexpr int kFirstKernels = 4;
/// Proposals of the search that may be compiling at once. They are made blind to each other's times.
constexpr std::size_t kMostProposalsWaiting = 16;

}  // namespace

Agenda::Agenda(Tunable& tunable, const Space& space, const SweepTerms& terms)
    : tunable_(tunable), space_(space), terms_(terms) {
  if (terms.explore && !space.parameters().empty()) search_.emplace(space, terms.seed);
}

void Agenda::open(const std::optional<Recipe>& reference, double now) {
  now_ = taken_.proposed_at = now;
  if (reference) seen_.insert(identity_text(*reference));
  // Without a search to follow, nothing would make up for a winner that was changed.
  for (const Recipe& seed : terms_.seeds) {
    if (enqueue(terms_.explore ? tunable_.candidate_for(seed) : seed))
      queue_.back().is_awaited = terms_.awaits_first_seed && &seed == &terms_.seeds.front();
  }
  for (const Trial& trial : terms_.known) {
    if (seen_.insert(identity_text(trial.recipe)).second) tell(trial);
  }
  if (terms_.explore) {
    for (const Recipe& recipe : space_.listed()) enqueue(recipe);
  }
  round_start_ = now;
  round_size_ = queue_.size();
  announce();
}

std::optional<Recipe> Agenda::take(double now) {
  now_ = now;
  if (terms_.compiles_ahead > 0) announce();
  if (is_refine_due(now, false)) refine(now);
  if (auto recipe = take_ready()) return recipe;
  if (is_refine_due(now, true)) {
    refine(now);
    if (auto recipe = take_ready()) return recipe;
  }
  return take_from_search();
}

std::optional<Recipe> Agenda::take_first_seed() {
  if (!tunable_.is_ready(queue_.front().recipe)) return std::nullopt;
  return take_out(queue_.begin());
}

std::optional<Recipe> Agenda::take_compiled() {
  const auto found = std::ranges::find_if(queue_, [&](const Item& item) {
    return item.compiles == true && !tunable_.is_slow_to_prepare(item.recipe) &&
           tunable_.is_ready(item.recipe);
  });
  return found != queue_.end() ? std::optional(take_out(found)) : std::nullopt;
}

void Agenda::tell(const Trial& trial) {
  const bool has_time = trial.status == Trial::Status::timed || trial.status == Trial::Status::verified;
  const bool is_usable = has_time && trial.workspace_bytes <= terms_.budget;
  if (search_) search_->tell(trial.recipe, is_usable ? std::optional(trial.time_ms) : std::nullopt);
  if (!is_usable) return;
  const auto place = std::ranges::upper_bound(timings_, trial.time_ms, {}, &Timing::time_ms);
  const bool is_best = place == timings_.begin();
  has_new_best_ = has_new_best_ || is_best;
  has_news_ = true;
  timings_.insert(place, {trial.recipe, trial.time_ms});
  if (is_best) drop_hopeless();
}

bool Agenda::awaits_first_kernels() const {
  return kernels_taken_ < kFirstKernels &&
         std::ranges::any_of(queue_, [](const Item& item) { return item.compiles == true; });
}

Screening Agenda::last_taken() const {
  return {.proposed_at = taken_.proposed_at,
          .was_compiled = taken_.compiles == true,
          .first_round_left = static_cast<int>(std::ranges::count(queue_, 0, &Item::round))};
}

// What was proposed while a slower recipe led may have lost its chance. It can be proposed again.
void Agenda::drop_hopeless() {
  if (lists_values(terms_.narrowing)) return;
  const auto is_hopeless = [&](const Item& item) {
    return item.round > 0 && !tunable_.could_win(item.recipe, timings_);
  };
  for (const Item& item : queue_) {
    if (is_hopeless(item)) seen_.erase(identity_text(item.recipe));
  }
  std::erase_if(queue_, is_hopeless);
}

bool Agenda::enqueue(const Recipe& recipe) {
  if (!admits(tunable_, terms_.narrowing, recipe) || !seen_.insert(identity_text(recipe)).second)
    return false;
  queue_.push_back({recipe, round_, now_});
  return true;
}

void Agenda::announce() {
  // Compiles slow each other down, so few run beside the one that is awaited.
  const bool is_awaiting =
      awaits_first_seed() && terms_.compiles_ahead > 0 && !tunable_.is_ready(queue_.front().recipe);
  const std::size_t most =
      is_awaiting ? std::min(terms_.compiles_ahead, kCompilesAtFirst) : terms_.compiles_ahead;
  std::vector<Recipe> recipes;
  for (const Item& item : queue_) {
    if (most == 0 || (recipes.size() < most && !tunable_.is_ready(item.recipe)))
      recipes.push_back(item.recipe);
  }
  if (!recipes.empty() && (most == 0 || recipes != compiling_))
    tunable_.prefetch(compiling_ = std::move(recipes));
  for (Item& item : queue_) {
    if (!item.compiles) item.compiles = !tunable_.is_ready(item.recipe);
  }
}

bool Agenda::is_refine_due(double now, bool is_idle) const {
  // Refining what the awaited seed is about to beat would only take the compiler from its rivals.
  if (!terms_.explore || !has_news_ || awaits_first_seed()) return false;
  const double age = (now - round_start_) / terms_.time_limit;
  return static_cast<double>(queue_.size()) <= kStragglerShare * static_cast<double>(round_size_) ||
         age >= kLongestRound || (is_idle && has_new_best_ && age >= kShortestRound);
}

void Agenda::refine(double now) {
  has_news_ = has_new_best_ = false;
  const std::size_t waiting = queue_.size();
  ++round_;
  for (const Recipe& recipe : tunable_.refine(timings_)) enqueue(recipe);
  drop_hopeless();
  // A fruitless call leaves the round open, so that each straggler's time is acted on at once.
  if (queue_.size() <= waiting) return;
  round_start_ = now;
  round_size_ = queue_.size();
  announce();
}

// Takes from the oldest and the newest round in turn: neither a long first list nor a run of refinements
// may starve the other.
std::optional<Recipe> Agenda::take_ready() {
  const bool defers = awaits_first_kernels();
  const auto is_ready = [&](const Item& item) {
    return !(defers && item.round > 0 && tunable_.is_slow_to_prepare(item.recipe)) &&
           tunable_.is_ready(item.recipe);
  };
  auto newest = queue_.begin();
  if (prefers_newest_ && !queue_.empty())
    newest = std::ranges::find(queue_, queue_.back().round, &Item::round);
  auto found = std::find_if(newest, queue_.end(), is_ready);
  if (found == queue_.end()) {
    found = std::find_if(queue_.begin(), newest, is_ready);
    if (found == newest) return std::nullopt;
  }
  prefers_newest_ = !prefers_newest_;
  return take_out(found);
}

Recipe Agenda::take_out(std::vector<Item>::iterator item) {
  taken_ = std::move(*item);
  queue_.erase(item);
  if (taken_.compiles == true) ++kernels_taken_;
  return taken_.recipe;
}

std::optional<Recipe> Agenda::take_from_search() {
  while (search_ && queue_.size() < kMostProposalsWaiting) {
    const std::optional<Recipe> proposal = search_->next();
    if (!proposal) break;
    if (!enqueue(*proposal)) continue;
    announce();
    if (auto recipe = take_ready()) return recipe;
  }
  return std::nullopt;
}

}  // namespace fftune::detail

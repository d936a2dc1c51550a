#include "fft/tuning/choose.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <ranges>
#include <utility>

#include "fft/strategies/table.hpp"
#include "fft/tuning/head_start.hpp"
#include "problem/text.hpp"
#include "runtime/config/settings.hpp"
#include "runtime/together.hpp"
#include "runtime/tuner.hpp"

namespace fftune::detail {
namespace {

/// Tells the memory gate that a workspace is to be had, though CUDA counts it as used.
class WorkspaceCredit final : public Allocator {
 public:
  explicit WorkspaceCredit(std::size_t bytes) : bytes_(bytes) {}

  void* allocate(std::size_t /*bytes*/) override { return nullptr; }
  void deallocate(void* /*pointer*/, std::size_t /*bytes*/) noexcept override {}
  std::size_t idle_bytes() const override { return bytes_; }

 private:
  std::size_t bytes_;
};

/// Bounds the task by a workspace, and gives the options for the tuner.
Options gate_for(Task& task, const Options& options, std::optional<std::size_t> workspace_bytes) {
  if (!workspace_bytes) return options;
  task.table_budget = budget_of(options);
  return within_workspace(options, *workspace_bytes);
}

TuneResult choose_whole(Task task, const Options& options, cudaStream_t stream,
                        std::optional<std::size_t> workspace_bytes, const FftTunable::Install& install) {
  const Options gate = gate_for(task, options, workspace_bytes);
  FftTunable tunable(std::move(task), options, install);
  TuneResult result = install ? tune(tunable, gate, stream) : look_up(tunable, gate);
  result.workspace_bytes = tunable.footprint(result.recipe).total();
  return result;
}

/// A pin or a winner that fits. Throws if a pin cannot run.
std::optional<TuneResult> stored_choice(const Description& problem, const Options& options,
                                        std::optional<std::size_t> workspace_bytes, bool may_borrow) {
  struct NotInCache : std::exception {};
  // Working out the default of a huge transform is slow, and it is not wanted.
  struct WithoutDefault final : FftTunable {
    using FftTunable::FftTunable;
    Recipe default_recipe(std::size_t /*budget*/) const override { throw NotInCache(); }
    Key key() const override {
      Key own = FftTunable::key();
      if (!borrows) own.family.clear();
      return own;
    }
    bool borrows = false;
  };
  Task task{problem};
  const Options gate = gate_for(task, options, workspace_bytes);
  try {
    WithoutDefault tunable(std::move(task), options);
    tunable.borrows = may_borrow;
    return look_up(tunable, gate);
  } catch (const NotInCache&) {
    return std::nullopt;
  }
}

void add_effort(TuneResult& whole, const TuneResult& part) {
  whole.trials += part.trials;
  whole.tune_seconds += part.tune_seconds;
  whole.cache_seconds += part.cache_seconds;
  whole.interrupted = whole.interrupted || part.interrupted;
}

bool fits_whole(const Description& problem, const Options& options,
                std::optional<std::size_t> workspace_bytes) {
  try {
    choose_whole({problem}, options, nullptr, workspace_bytes, {});
    return true;
  } catch (const OutOfMemory&) {
    return false;
  }
}

/// The parts of a transform run one after another, each once for every member. Those of a convolution leave
/// out its copies, so they do not tell its time.
TuneResult joined(const Description& problem, const std::map<std::string, TuneResult>& parts) {
  const TuneResult& first = parts.begin()->second;
  TuneResult whole;
  whole.problem = problem.text();
  whole.device = first.device;
  std::vector<Source> sources;
  bool is_timed = !convolves(problem);
  for (const auto& [text, part] : parts) {
    sources.push_back(part.source);
    is_timed = is_timed && part.time_ms > 0;
    whole.time_ms += part.time_ms * static_cast<double>(problem.batch());
    add_effort(whole, part);
    whole.provisional = whole.provisional || part.provisional;
  }
  for (const Source source : {Source::pinned, Source::cache, Source::untuned, Source::tuned}) {
    if (std::ranges::count(sources, source) != 0) whole.source = source;
  }
  if (!is_timed) whole.time_ms = 0;
  return whole;
}

PlanResult choose_in_parts(const Strategy& strategy, const Description& problem, const Options& options,
                           cudaStream_t stream, std::optional<std::size_t> workspace_bytes,
                           const FftTunable::Install& install) {
  std::map<std::string, TuneResult> parts;
  // Their kernels stay compiled while these live.
  Transform::Children chosen;
  const auto keep = [&](std::shared_ptr<Transform> transform) {
    transform->unload();
    transform->prefetch();
    chosen.push_back(std::move(transform));
  };
  const auto tune_part = [&](const Description& part, std::size_t budget) {
    Options share = options;
    if (!workspace_bytes) share.memory = MemoryLimit::bytes(budget);
    const TuneResult& result = parts[part.text()] = choose_whole(
        {.problem = part, .is_part = true, .time_share = 0.5}, share, stream,
        workspace_bytes ? std::optional(budget) : std::nullopt, install ? keep : FftTunable::Install());
    return result.recipe;
  };

  Task task{.problem = problem, .budget = workspace_bytes.value_or(budget_of(options))};
  if (workspace_bytes) task.table_budget = budget_of(options);
  while (true) {
    Planner planner = planner_for(options);
    const Recipe recipe = strategy.divide(task, tune_part, planner);
    const std::shared_ptr<Transform> transform = planner.make(problem, recipe);
    const Footprint needs = footprint_of(problem, *transform, nullptr);
    try {
      if (install) install(transform);
    } catch (const OutOfMemory&) {
      // Someone has taken the memory meanwhile. divide() throws once nothing smaller is left.
      task.budget = task.charge(needs) / 4 * 3;
      continue;
    }
    PlanResult whole{joined(problem, parts), std::nullopt, true};
    whole.recipe = recipe;
    whole.workspace_bytes = needs.total();
    return whole;
  }
}

FftTunable::Install beside(const InstallPlan& install, const std::shared_ptr<Transform>& filter_transform) {
  if (!install) return {};
  return [=](std::shared_ptr<Transform> root) { install(std::move(root), filter_transform); };
}

/// Leaves room for the pipeline's own tables where it can. The scratch is shared.
TuneResult choose_for_filter(const Description& problem, Options options, cudaStream_t stream,
                             std::optional<std::size_t> workspace_bytes, const FftTunable::Install& install) {
  const Task task{.problem = filter_problem(problem), .time_share = 0.25};
  const std::size_t budget = budget_of(options);
  const Footprint own = with_filter(problem, {});
  const std::size_t spectra = workspace_bytes ? own.tables : own.total();
  if (workspace_bytes) {
    if (own.scratch > *workspace_bytes)
      throw OutOfMemory("the filters of " + problem.text(), own.scratch, *workspace_bytes);
    *workspace_bytes -= own.scratch;
  }
  if (spectra > budget) throw OutOfMemory("the filters of " + problem.text(), spectra, budget);
  try {
    options.memory = MemoryLimit::bytes((budget - spectra) / 4 * 3);
    return choose_whole(task, options, stream, workspace_bytes, install);
  } catch (const OutOfMemory& error) {
    if (workspace_bytes) throw;
    if (error.needed() > budget - spectra)
      throw OutOfMemory(problem.text(), spectra + error.needed(), budget);
  }
  options.memory = MemoryLimit::bytes(budget - spectra);
  return choose_whole(task, options, stream, workspace_bytes, install);
}

bool will_be_swept(const Description& problem, const Options& options) {
  if (!is_on_device(problem) || tune_delegate != nullptr || !may_sweep(resolve(options).mode)) return false;
  FftTunable tunable({problem}, options);
  return !reason_to_sweep(tunable, options).empty();
}

/// The filters' transform comes first, with a quarter of the time, since the budget depends on it.
PlanResult choose_with_filter(const Description& problem, const Options& options, cudaStream_t stream,
                              std::optional<std::size_t> workspace_bytes, const InstallPlan& install) {
  // The pipeline's best kernels compile meanwhile, but leave the filters some cores.
  const auto early_recipes = static_cast<std::size_t>(std::max(BackgroundWork::most_workers() / 2, 3));
  const std::function<void()> ahead =
      install && will_be_swept(problem, options) ? head_start(problem, options, early_recipes) : nullptr;
  const std::unique_ptr<BackgroundWork> ranking = ahead ? BackgroundWork::started(ahead) : nullptr;
  std::shared_ptr<Transform> forward;
  const auto keep = [&](std::shared_ptr<Transform> transform) {
    transform->unload();
    transform->prefetch();
    forward = std::move(transform);
  };
  const TuneResult part =
      choose_for_filter(problem, options, stream, workspace_bytes, install ? keep : FftTunable::Install());
  if (!install) forward = planner_for(options).make(filter_problem(problem), part.recipe);

  PlanResult whole{choose_whole({.problem = problem, .beside = forward->footprint(), .time_share = 0.75},
                                options, stream, workspace_bytes, beside(install, forward)),
                   part.recipe};
  if (overlap_save_strategy().claims(whole.recipe)) whole.filter_recipe.reset();
  add_effort(whole, part);
  return whole;
}

/// Whether blocks are stored, or else are the guess of a sweep that has room.
bool expects_blocks(const Description& problem, const Options& options,
                    const std::optional<TuneResult>& stored) {
  if (stored && overlap_save_strategy().claims(stored->recipe)) return true;
  if (!has_short_filter(problem) || with_filter(problem, {}).total() > budget_of(options)) return false;
  if (is_collective()) return true;
  if (stored || !will_be_swept(problem, options)) return false;
  const std::optional<Recipe> guess = planner_for(options).guess(
      {.problem = problem, .narrowing = resolve(options).narrowing, .has_taps = true});
  return guess && overlap_save_strategy().claims(*guess);
}

/// Blocks transform their own filters, so the filters' whole transform is chosen only if they lose.
PlanResult choose_blocks_first(const Description& problem, const Options& options, cudaStream_t stream,
                               std::optional<std::size_t> workspace_bytes, const InstallPlan& install) {
  std::shared_ptr<Transform> whole;  // its kernels stay compiled while it lives
  const auto take = [&](std::shared_ptr<Transform> root) {
    if (root->takes_taps()) return install(std::move(root), nullptr);
    root->unload();
    whole = std::move(root);
  };
  TuneResult first =
      choose_whole({problem}, options, stream, workspace_bytes, install ? take : FftTunable::Install());
  if (overlap_save_strategy().claims(first.recipe)) return {first};
  PlanResult result = choose_with_filter(problem, options, stream, workspace_bytes, install);
  add_effort(result, first);
  if (result.recipe != first.recipe || result.source != Source::cache) return result;
  result.source = first.source;
  result.sweep = std::move(first.sweep);
  return result;
}

/// Only planning the whole shows whether it fits: tuned transforms may need less than the plain ones.
PlanResult choose_whole_or_blocks(const Description& problem, const Options& options, cudaStream_t stream,
                                  std::optional<std::size_t> workspace_bytes, const InstallPlan& install,
                                  bool may_divide) {
  const std::optional<TuneResult> stored = stored_choice(problem, options, workspace_bytes, true);
  try {
    if (expects_blocks(problem, options, stored))
      return choose_blocks_first(problem, options, stream, workspace_bytes, install);
    try {
      return choose_with_filter(problem, options, stream, workspace_bytes, install);
    } catch (const CacheMiss&) {
      // What does not fit cannot have been tuned, so the dry run's error comes first.
      choose_with_filter(problem, options, stream, workspace_bytes, {});
      throw;
    }
  } catch (const OutOfMemory& whole) {
    if (!may_divide || (stored && stored->source == Source::pinned)) throw;
    try {
      return choose_in_parts(overlap_save_strategy(), problem, options, stream, workspace_bytes,
                             beside(install, nullptr));
    } catch (const OutOfMemory& in_blocks) {
      throw OutOfMemory(in_blocks.needed() < whole.needed() ? in_blocks : whole);
    }
  }
}

}  // namespace

Options within_workspace(Options options, std::size_t bytes) {
  options.memory = MemoryLimit::bytes(bytes);
  options.allocator = std::make_shared<WorkspaceCredit>(bytes);
  return options;
}

std::optional<Source> stored_source(const Description& problem, const Options& options) {
  const std::optional<TuneResult> choice = stored_choice(problem, options, std::nullopt, problem.any_size);
  return choice ? std::optional(choice->source) : std::nullopt;
}

PlanResult choose(const Description& problem, const Options& options, cudaStream_t stream,
                  std::optional<std::size_t> workspace_bytes, const InstallPlan& install,
                  bool may_take_blocks) {
  const Strategy& blocks = overlap_save_strategy();
  if (blocks.suits(problem) && blocks.divides(problem) != Strategy::Divides::never)
    return choose_whole_or_blocks(problem, options, stream, workspace_bytes, install, may_take_blocks);
  if (tunes_filter(problem)) return choose_with_filter(problem, options, stream, workspace_bytes, install);
  const FftTunable::Install install_root = beside(install, nullptr);
  for (const Strategy* strategy : all_strategies()) {
    const Strategy::Divides when =
        strategy->suits(problem) ? strategy->divides(problem) : Strategy::Divides::never;
    if (when == Strategy::Divides::never || stored_source(problem, options) == Source::pinned) continue;
    if (when == Strategy::Divides::always || !fits_whole(problem, options, workspace_bytes)) {
      return choose_in_parts(*strategy, problem, options, stream, workspace_bytes, install_root);
    }
  }
  return {choose_whole({problem}, options, stream, workspace_bytes, install_root)};
}

void choose_together(std::span<const Description> problems, const Options& options, double seconds,
                     cudaStream_t stream) {
  std::map<std::string, std::pair<Description, double>> distinct;
  const auto add = [&](const Description& problem) {
    distinct.try_emplace(key_of(problem), problem, 0).first->second.second += cost_of(problem);
  };
  for (const Description& problem : problems) {
    add(problem);
    if (tunes_filter(problem)) add(filter_problem(problem));
  }
  const auto keep_code = [](const std::shared_ptr<Transform>& chosen) {
    chosen->prefetch();
    chosen->keep_code();
    chosen->unload();
  };
  std::list<FftTunable> tunables;
  std::vector<Entrant> entrants;
  for (const auto& [problem, cost] : distinct | std::views::values) {
    entrants.push_back(
        {&tunables.emplace_back(Task{problem}, options, keep_code), cost, head_start(problem, options, 0)});
  }
  tune_together(entrants, options, seconds, stream, *instruments_for(options.device, stream));
}

}  // namespace fftune::detail

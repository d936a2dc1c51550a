#include "fftune/plan.hpp"

#include <utility>

#include "device/cuda.hpp"
#include "device/idle.hpp"
#include "fft/plan/access.hpp"
#include "fft/plan/adaptation.hpp"
#include "fft/plan/core.hpp"
#include "fft/strategies/cufft/runner.hpp"
#include "fft/tuning/choose.hpp"
#include "fft/tuning/improvable.hpp"
#include "problem/text.hpp"
#include "runtime/adaptive/results.hpp"
#include "runtime/config/log.hpp"
#include "runtime/tuner.hpp"

namespace fftune {

using detail::Description;
using detail::PipelineAccess;

struct Plan::State {
  /// The transforms that are tuned, each as a problem of its own.
  enum class Part : std::uint8_t { root, filter };
  /// Unless it is the only plan, another can serve the problem. One beside that is made in a later call.
  enum class Role : std::uint8_t { only, of_a_family, beside_another };
  using Ready = detail::PlanCore::Ready;

  State(const Pipeline& wanted, const Options& given)
      : pipeline(wanted),
        problem(PipelineAccess::problem(wanted)),
        bare(PipelineAccess::bare(problem)),
        options(detail::on_a_gpu(given)) {}

  // Any thread may drop a plan, and must not get a context on another device for it.
  ~State() {
    const detail::DeviceGuard guard(options.device, std::nothrow);
    const detail::RelaxedCapture relaxed;
    adaptation.reset();
    core.reset();
  }

  static std::unique_ptr<State> make(const Pipeline& wanted, const Options& given, cudaStream_t stream,
                                     std::optional<std::size_t> workspace_bytes = std::nullopt,
                                     std::optional<Ready> for_lender = std::nullopt, Role role = Role::only) {
    const bool is_lent_scratch = for_lender.has_value();
    auto state = std::make_unique<State>(wanted, given);
    const detail::DeviceGuard guard(state->options.device);
    const detail::RelaxedCapture relaxed;
    detail::refuse_capture(state->problem, stream);
    const bool is_adaptive = detail::starts_at_once(state->options);
    const auto install = [&](auto root, auto filter_transform) {
      state->core.emplace(state->problem, std::move(root), state->options,
                          !workspace_bytes && !is_lent_scratch, std::move(filter_transform),
                          for_lender.value_or(Ready::for_any_call));
    };
    std::optional<detail::PlanningAhead> ahead;
    if (is_adaptive) ahead.emplace();
    detail::WithoutSweeps at_once;
    detail::Speculations speculations;
    const std::string own_key = key_of(state->problem);
    const auto settles = [&](const Description& of) { return !is_lent_scratch || key_of(of) != own_key; };
    const auto speculate = [&](const Description& of) {
      if (auto& one = speculations[key_of(of)]; !one)
        one = detail::Speculation::of(of, state->options, settles(of));
    };
    at_once.on_untuned = [&](Tunable& tunable) {
      const auto& untuned = static_cast<detail::FftTunable&>(tunable);
      if (!is_on_device(state->problem) || untuned.is_part()) return;
      // The filters come first, and the costlier kernels should not wait until cuFFT has planned for them.
      if (key_of(untuned.problem()) != own_key && !detail::stored_source(state->problem, state->options))
        speculate(state->problem);
      speculate(untuned.problem());
    };
    at_once.puts_off = [&](Tunable& tunable, const Recipe& winner, bool is_borrowed) {
      const auto& fft = static_cast<detail::FftTunable&>(tunable);
      return (is_borrowed || role == Role::beside_another) && is_on_device(state->problem) &&
             fft.needs_compiler(winner, settles(fft.problem()));
    };
    const detail::DelegateScope scope(is_adaptive ? &at_once : detail::tune_delegate);
    detail::PlanResult choice =
        detail::choose(state->problem, state->options, stream, workspace_bytes, install, role == Role::only);
    if (is_lent_scratch) state->core->let_scratch_grow();
    state->set_result(std::move(choice), state->core->footprint());
    const auto improve = [&](Part part, const std::string& key) {
      if (at_once.could_improve(key)) state->improve(part, at_once.near(key));
    };
    improve(Part::root, own_key);
    if (state->result().filter_recipe) improve(Part::filter, key_of(filter_problem(state->problem)));
    if (state->adaptation) state->adaptation->keep(std::move(speculations));
    return state;
  }

  const detail::PlanResult& result() const { return results.latest().result; }

  void set_result(detail::PlanResult chosen, detail::Footprint footprint) {
    const detail::CallCounter calls(chosen, detail::flops_of(problem),
                                    static_cast<double>(detail::bytes_moved(problem)));
    results.add({std::move(chosen), footprint.scratch, calls});
  }

  bool execute(const void* in, void* out, std::int64_t batch, cudaStream_t stream, const Operands* operands,
               std::optional<std::span<std::byte>> lent = {}, const detail::Actual* actual = nullptr) {
    bool has_run = false;
    const auto run = [&] {
      has_run = core->execute(in, out, batch, stream, operands, lent, actual);
      if (has_run) results.latest().calls.count();
    };
    const std::int64_t use = actual != nullptr && adaptation ? batch_as_large_as(actual->problem) : batch;
    adaptation && adaptation->is_due(use) ? adaptation->review(use, stream, run) : run();
    return has_run;
  }

  /// Of this plan's problem.
  std::int64_t batch_as_large_as(const Description& other) const {
    return std::max<std::int64_t>(
        detail::member_count(other.fft()) * problem.batch() / detail::member_count(problem.fft()), 1);
  }

  /// If the plain recipe is not the one in force, this is the last moment at which it can be planned.
  detail::Loan plain_loan(const Description& of, const std::optional<Recipe>& in_force,
                          std::shared_ptr<detail::Transform> transform) {
    detail::Planner planner = detail::planner_for(options, detail::Clocks::unneeded);
    if (const Recipe plain = planner.plain({of}); !transform || (in_force && in_force != plain)) {
      transform = planner.make(of, plain);
      transform->load();
      transform->expect(std::array{of.batch()});
    }
    return {of, transform->footprint().scratch, [this, transform](const detail::Call& call) {
              const std::unique_lock lock = core->hold();
              transform->run(call);
            }};
  }

  void improve(Part part, std::shared_ptr<detail::Slot> near = nullptr) try {
    // Any trial of data on the host would hold a call up for long.
    // And a search borrows the whole transform, for which a divided problem has no room.
    if (!is_on_device(problem) || result().is_divided) return;
    const detail::PlanCore::Holdings now = core->holdings();
    if (part == Part::filter && !now.filter_transform) return;
    std::vector<detail::Loan> loans;
    if (part == Part::root) loans.push_back(plain_loan(problem, result().recipe, now.root));
    if (part == Part::filter || has_short_filter(problem) ||
        (now.filter_transform && !result().filter_recipe))
      loans.push_back(plain_loan(filter_problem(problem), result().filter_recipe, now.filter_transform));
    const auto make = [this, part, loans] {
      const detail::PlanCore::Holdings held = core->holdings();
      detail::Task task{loans.front().problem};
      if (part == Part::root && held.filter_transform) task.beside = held.filter_transform->footprint();
      return detail::improvable({.task = task,
                                 .options = options,
                                 .loans = loans,
                                 .held_bytes = [this] { return core->holdings().bytes; },
                                 .workspace_bytes = held.workspace_bytes,
                                 .settles = held.is_settled || part == Part::filter,
                                 .take_over = std::bind_front(&State::take_over, this, part),
                                 .can_run =
                                     [this, part](const detail::Transform& next) {
                                       return part == Part::filter || core->can_run(next);
                                     }});
    };
    detail::prepare_idle_watches();
    if (!adaptation) adaptation.emplace(options.device, problem.batch());
    constexpr double kFilterShare = 0.5;
    adaptation->add(make, part == Part::root ? result().recipe : *result().filter_recipe, std::move(near),
                    part == Part::root ? 1 : kFilterShare);
    improved_parts.push_back(part);
  } catch (const Error& error) {
    detail::log(detail::LogLevel::info, problem.text() + " cannot be tuned while it runs: " + error.what());
  }

  void take_over(Part part, const TuneResult& chosen, std::shared_ptr<detail::Transform> transform) {
    detail::PlanResult next = result();
    detail::Footprint footprint = core->footprint();
    if (part == Part::root) {
      if (transform) footprint = core->replace(std::move(transform), nullptr);
      static_cast<TuneResult&>(next) = chosen;
      if (next.filter_recipe && !core->holdings().filter_transform) {
        next.filter_recipe.reset();
        adaptation->cancel_other_searches();
      }
    } else {
      if (transform) footprint = core->replace(nullptr, std::move(transform));
      next.filter_recipe = chosen.recipe;
    }
    next.workspace_bytes = footprint.total();
    set_result(std::move(next), footprint);
  }

  Pipeline pipeline;
  Description problem;
  Problem bare;
  Options options;
  detail::Results<detail::PlanResult> results;
  std::optional<detail::PlanCore> core;
  std::vector<Part> improved_parts;
  std::optional<detail::Adaptation> adaptation;
};

Plan::Plan(std::unique_ptr<State> state) : state_(std::move(state)) {}

Plan::Plan(const Pipeline& pipeline, const Options& options, cudaStream_t stream)
    : Plan(State::make(pipeline, options, stream)) {}

Plan::Plan(std::string_view problem, const Options& options, cudaStream_t stream)
    : Plan(Pipeline::parse(problem), options, stream) {}

Plan::Plan(const Pipeline& pipeline, const Workspace& workspace, const Options& options, cudaStream_t stream)
    : Plan(State::make(pipeline, options, stream, workspace.size())) {
  set_workspace(workspace);
}

Plan::~Plan() = default;
Plan::Plan(Plan&& other) noexcept = default;
Plan& Plan::operator=(Plan&& other) noexcept = default;

TuneResult Plan::dry_run(const Pipeline& pipeline, const Options& options) {
  const Description problem = PipelineAccess::problem(pipeline);
  const Options resolved = detail::on_a_gpu(options);
  const detail::DeviceGuard guard(resolved.device);
  const detail::PlanResult choice = detail::choose(problem, resolved, nullptr, std::nullopt, {});
  return static_cast<const TuneResult&>(choice);
}

void Plan::execute(const void* in, void* out, cudaStream_t stream, std::optional<std::int64_t> batch) {
  state_->execute(in, out, batch.value_or(problem().batch), stream, nullptr);
}

void Plan::execute(const void* in, void* out, const Operands& operands, cudaStream_t stream,
                   std::optional<std::int64_t> batch) {
  state_->execute(in, out, batch.value_or(problem().batch), stream, &operands);
}

void Plan::set_filter(const void* filter, cudaStream_t stream) { state_->core->set_filter(filter, stream); }

void Plan::set_workspace(const Workspace& workspace) { state_->core->set_workspace(workspace.state_); }

void Plan::let_scratch_grow() {
  state_->core->let_scratch_grow();
  if (state_->adaptation) state_->adaptation->review_after_calls();
}

void Plan::set_progress(std::function<void(double)> report) { state_->core->set_progress(std::move(report)); }

Plan Plan::clone() const {
  const detail::DeviceGuard guard(state_->options.device);
  const detail::RelaxedCapture relaxed;
  detail::refuse_capture(state_->problem, nullptr);
  const detail::PlanResult& chosen = state_->result();
  const std::size_t budget = detail::budget_of(state_->options);
  if (chosen.workspace_bytes > budget) throw OutOfMemory(chosen.problem, chosen.workspace_bytes, budget);
  Plan twin(std::make_unique<State>(state_->pipeline, state_->options));
  detail::Planner planner = detail::planner_for(state_->options);
  const std::optional<Recipe>& of_filter = chosen.filter_recipe;
  twin.state_->core.emplace(state_->problem, planner.make(state_->problem, chosen.recipe), state_->options,
                            true,
                            of_filter ? planner.make(filter_problem(state_->problem), *of_filter) : nullptr);
  twin.state_->core->copy_filter_from(*state_->core);
  twin.state_->set_result(chosen, twin.state_->core->footprint());
  for (const State::Part part : state_->improved_parts) twin.state_->improve(part);
  return twin;
}

const Problem& Plan::problem() const noexcept { return state_->bare; }
Pipeline Plan::pipeline() const { return state_->pipeline; }
const TuneResult& Plan::result() const noexcept { return state_->result(); }
std::size_t Plan::scratch_bytes() const noexcept {
  return state_->results.latest().scratch_bytes + state_->core->copy_bytes();
}

Plan detail::PlanAccess::without_scratch(const Pipeline& pipeline, const Options& options,
                                         cudaStream_t stream, std::optional<std::size_t> most_scratch) {
  return Plan(
      Plan::State::make(pipeline, options, stream, most_scratch, PlanCore::Ready::for_aligned_whole_batches));
}

Plan detail::PlanAccess::beside_another(const Description& problem, const Options& options,
                                        cudaStream_t stream) {
  return Plan(Plan::State::make(PipelineAccess::pipeline(problem), options, stream, {},
                                PlanCore::Ready::for_aligned_whole_batches,
                                Plan::State::Role::beside_another));
}

// Where a family's largest problem does not fit, its smaller ones still may.
Plan detail::PlanAccess::for_family(const Description& open, const Options& options, cudaStream_t stream) {
  return Plan(Plan::State::make(PipelineAccess::pipeline(open), options, stream, {},
                                PlanCore::Ready::for_aligned_batches, Plan::State::Role::of_a_family));
}

bool detail::PlanAccess::takes_any_size(const Plan& plan) { return plan.state_->problem.any_size; }

bool detail::PlanAccess::execute(Plan& plan, const void* in, void* out, const Operands* operands,
                                 std::span<std::byte> scratch, cudaStream_t stream, const Actual* actual) {
  const std::int64_t batch = actual != nullptr ? actual->problem.batch() : plan.problem().batch;
  return plan.state_->execute(in, out, batch, stream, operands, scratch, actual);
}

void detail::PlanAccess::stand_by(Plan& plan, cudaStream_t stream) {
  if (plan.state_->adaptation) plan.state_->adaptation->stand_by(stream);
}

std::size_t detail::PlanAccess::held_bytes(const Plan& plan) { return plan.state_->core->held_bytes(); }

}  // namespace fftune

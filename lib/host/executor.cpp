#include "host/executor.hpp"

#include <algorithm>

#include "host/fftw_memory.hpp"

namespace fftune::detail::host {
namespace {

/// Members that go through all steps together. Rounds bound the scratch, and keep data in the CPU's cache
/// from one step to the next.
std::int64_t members_per_round(const Problem& problem, HostRecipe method, std::size_t steps) {
  const bool is_plain = method.tile == HostRecipe::kPlainFftw;
  if (steps == 1 || (is_plain && scratch_bytes_per_member(problem) == 0)) return problem.batch;
  constexpr std::int64_t kBytesPerThread = std::int64_t{1} << 20;
  const std::int64_t member_bytes = static_cast<std::int64_t>(bytes_moved(problem)) / problem.batch;
  const std::int64_t members = kBytesPerThread * method.threads / member_bytes;
  // In 1D each member is one line, and each thread needs one.
  const std::int64_t least = problem.shape.size() == 1 ? method.threads : 1;
  return std::min(std::max(members, least), problem.batch);
}

bool is_in_place(const Step& step, const Problem& problem) {
  return step.from == step.to || (problem.inplace && step.from == ArrayRole::in && step.to == ArrayRole::out);
}

template <typename Real>
void conjugate_all(const Buffer& spectrum) {
  auto* parts = reinterpret_cast<Real*>(spectrum.data());
  for (std::size_t i = 1; i < spectrum.size() / sizeof(Real); i += 2) parts[i] = -parts[i];
}

}  // namespace

/// All that can be known without allocating.
struct Executor::Schedule {
  Schedule(const Problem& problem, HostRecipe method)
      : steps(steps_of(problem, method.tile == HostRecipe::kPlainFftw ? Grouping::none : Grouping::by_axis)),
        round_members(members_per_round(problem, method, steps.size())),
        scratch_bytes(scratch_bytes_per_member(problem) * static_cast<std::size_t>(round_members)) {
    for (Step& step : steps) {
      step.dims.front().length = round_members;
      if (step.action == Step::Action::multiply) spectrum_bytes = factors_problem(problem).output_bytes();
      if (step.action != Step::Action::fft) continue;
      // Tiles give FFTW one line at a time, out of place.
      const bool is_plain = method.tile == HostRecipe::kPlainFftw;
      const bool inplace = is_plain && is_in_place(step, problem);
      fftw_tables += fftw_table_bytes(step, problem.precision, inplace, is_plain ? method.threads : 1);
      fftw_buffers =
          std::max(fftw_buffers, fftw_buffer_bytes(step, problem.precision, inplace, method.threads));
      if (is_plain) continue;
      const std::size_t per_thread = tile_buffer_bytes(step, problem.precision, method.tile);
      buffer_bytes = std::max(buffer_bytes, per_thread * static_cast<std::size_t>(method.threads));
    }
  }

  std::vector<Step> steps;
  std::int64_t round_members;
  std::size_t scratch_bytes;
  std::size_t buffer_bytes = 0;
  std::size_t spectrum_bytes = 0;
  std::size_t fftw_tables = 0;
  std::size_t fftw_buffers = 0;
};

Executor::Executor(const Problem& problem, HostRecipe method)
    : Executor(problem, method, Schedule(problem, method)) {}

Executor::Executor(Problem problem, HostRecipe method, const Schedule& schedule)
    : problem_(std::move(problem)),
      method_(method),
      steps_(schedule.steps),
      round_members_(schedule.round_members),
      fftw_buffers_(schedule.fftw_buffers),
      scratch_(schedule.scratch_bytes),
      tile_buffers_(schedule.buffer_bytes),
      spectrum_(schedule.spectrum_bytes),
      workers_(method.threads) {
  spectrum_.fill(0);
  require_room(schedule.fftw_tables + fftw_buffers_, method.threads);
  for (const Step& step : steps_) {
    if (step.action != Step::Action::fft) {
      passes_.push_back(make_pointwise_pass(step, problem_.precision));
    } else if (method.tile == HostRecipe::kPlainFftw) {
      passes_.push_back(
          make_fftw_pass(step, problem_.precision, is_in_place(step, problem_), method.threads));
    } else {
      passes_.push_back(make_tiled_pass(step, problem_.precision, method.tile));
    }
  }
}

std::size_t Executor::workspace_bytes(const Problem& problem, HostRecipe method) {
  const Schedule schedule(problem, method);
  return schedule.scratch_bytes + schedule.buffer_bytes + schedule.spectrum_bytes;
}

std::size_t Executor::table_bytes(const Problem& problem, HostRecipe method) {
  return Schedule(problem, method).fftw_tables;
}

void Executor::require_room_for(const Problem& problem, HostRecipe method) {
  const Schedule schedule(problem, method);
  require_room(schedule.fftw_tables + schedule.fftw_buffers, method.threads);
}

void Executor::set_filter(const void* filter) {
  Executor(factors_problem(problem_), {.threads = method_.threads}).execute(filter, spectrum_.data(), 1);
  if (problem_.operation != Operation::corr) return;
  (problem_.precision == Precision::f32 ? conjugate_all<float> : conjugate_all<double>)(spectrum_);
}

void Executor::execute(const void* in, void* out, std::int64_t batch, const OperandValues& /*operands*/) {
  // The caller may have allocated much since the plan was made. Threads start at the first execution.
  if (!has_run_ || fftw_buffers_ >= kNotableBytes)
    require_room(fftw_buffers_, has_run_ ? 1 : method_.threads);
  has_run_ = true;
  const auto start_of = [&](ArrayRole side, std::int64_t offset, std::size_t parts) {
    if (side == ArrayRole::scratch) return scratch_.data();
    if (side == ArrayRole::filter) return spectrum_.data();
    // A step writes to the input only where the problem allows it.
    auto* array = static_cast<std::byte*>(side == ArrayRole::in ? const_cast<void*>(in) : out);
    return array + static_cast<std::size_t>(offset) * parts * scalar_bytes(problem_.precision);
  };
  for (std::int64_t first = 0; first < batch; first += round_members_) {
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Step& step = steps_[i];
      const std::size_t from_parts = step.from == step.to ? step.to_parts() : step.from_parts();
      passes_[i]->run(
          {.from = start_of(step.from, step.start + first * step.dims.front().istride, from_parts),
           .to = start_of(step.to, step.start + first * step.dims.front().ostride, step.to_parts()),
           .members = std::min(round_members_, batch - first),
           .workers = &workers_,
           .buffers = tile_buffers_.data()});
    }
  }
}

}  // namespace fftune::detail::host

#include "host/executor.hpp"

#include <algorithm>

namespace fftune::detail::host {
namespace {

/// Members that go through all passes together. Rounds bound the scratch, and keep data in the CPU's cache
/// from one pass to the next.
std::int64_t members_per_round(const Problem& problem, HostRecipe method, std::size_t passes) {
  const bool is_untiled = method.tile == HostRecipe::kPlainFftw;
  if (passes == 1 || (is_untiled && scratch_bytes_per_member(problem) == 0)) return problem.batch;
  constexpr std::int64_t kBytesPerThread = std::int64_t{1} << 20;
  const std::int64_t member_bytes = static_cast<std::int64_t>(bytes_moved(problem)) / problem.batch;
  const std::int64_t members = kBytesPerThread * method.threads / member_bytes;
  // In 1D each member is one line, and each thread needs one.
  const std::int64_t least = problem.shape.size() == 1 ? method.threads : 1;
  return std::min(std::max(members, least), problem.batch);
}

bool is_in_place(const PassSpec& spec, const Problem& problem) {
  return spec.from == spec.to || (problem.inplace && spec.from == ArrayRole::in && spec.to == ArrayRole::out);
}

}  // namespace

Executor::Schedule::Schedule(const Problem& problem, HostRecipe method)
    : specs(passes_of(problem, method.tile == HostRecipe::kPlainFftw ? Grouping::none : Grouping::by_axis)),
      round_members(members_per_round(problem, method, specs.size())),
      scratch_bytes(scratch_bytes_per_member(problem) * static_cast<std::size_t>(round_members)) {
  for (PassSpec& spec : specs) {
    spec.dims.front().length = round_members;
    if (spec.action != PassSpec::Action::fft) continue;
    // Tiles give FFTW one line at a time, out of place.
    const bool is_untiled = method.tile == HostRecipe::kPlainFftw;
    const bool inplace = is_untiled && is_in_place(spec, problem);
    fftw_tables += fftw_table_bytes(spec, problem.precision, inplace, is_untiled ? method.threads : 1);
    fftw_buffers =
        std::max(fftw_buffers, fftw_buffer_bytes(spec, problem.precision, inplace, method.threads));
    if (is_untiled) continue;
    const std::size_t per_thread = tile_buffer_bytes(spec, problem.precision, method.tile);
    buffer_bytes = std::max(buffer_bytes, per_thread * static_cast<std::size_t>(method.threads));
  }
}

Executor::Executor(const Problem& problem, HostRecipe method)
    : HostTransform(problem, method.threads),
      problem_(problem),
      method_(method),
      schedule_(problem, method),
      scratch_(schedule_.scratch_bytes),
      tile_buffers_(schedule_.buffer_bytes) {
  schedule_.require_room_for_fftw(method.threads);
  for (const PassSpec& spec : schedule_.specs) {
    if (spec.action != PassSpec::Action::fft) {
      passes_.push_back(make_pointwise_pass(spec, problem_.precision));
    } else if (method.tile == HostRecipe::kPlainFftw) {
      passes_.push_back(
          make_fftw_pass(spec, problem_.precision, is_in_place(spec, problem_), method.threads));
    } else {
      passes_.push_back(make_tiled_pass(spec, problem_.precision, method.tile));
    }
  }
}

void Executor::transform_filters(const void* signals, std::byte* spectra) {
  Executor(filter_problem(problem_).fft(), {.threads = method_.threads}).execute(signals, spectra, 1);
}

void Executor::run(const void* in, void* out, std::int64_t batch, const OperandValues& operands) {
  // The caller may have allocated much since the plan was made. Threads start at the first execution.
  if (!has_run_ || schedule_.fftw_buffers >= kNotableBytes)
    require_room(schedule_.fftw_buffers, has_run_ ? 1 : method_.threads);
  has_run_ = true;
  const auto start_of = [&](ArrayRole side, std::int64_t offset, std::size_t parts) {
    if (side == ArrayRole::scratch) return scratch_.data();
    if (side == ArrayRole::filter) return static_cast<std::byte*>(const_cast<void*>(operands.filter));
    // A pass writes to the input only where the problem allows it.
    auto* array = static_cast<std::byte*>(side == ArrayRole::in ? const_cast<void*>(in) : out);
    return array + static_cast<std::size_t>(offset) * parts * scalar_bytes(problem_.precision);
  };
  for (std::int64_t first = 0; first < batch; first += schedule_.round_members) {
    for (std::size_t i = 0; i < schedule_.specs.size(); ++i) {
      const PassSpec& spec = schedule_.specs[i];
      const std::size_t from_parts = spec.from == spec.to ? spec.to_parts() : spec.from_parts();
      passes_[i]->run(
          {.from = start_of(spec.from, spec.start + first * spec.dims.front().istride, from_parts),
           .to = start_of(spec.to, spec.start + first * spec.dims.front().ostride, spec.to_parts()),
           .members = std::min(schedule_.round_members, batch - first),
           .workers = &workers_,
           .buffers = tile_buffers_.data()});
    }
  }
}

}  // namespace fftune::detail::host

#include "fft/kernels/lower/mixing.hpp"

#include <algorithm>

#include "fft/kernels/lower/text.hpp"
#include "fft/kernels/lower/writes.hpp"

namespace fftune::passes {
namespace {

using detail::Description;
using detail::MappedRead;
using detail::Read;

bool mixes_results_of(const Description& problem, int stage) {
  return std::ranges::count(problem.views, Read{Read::Of::result, stage}, &MappedRead::of) > 0;
}

void take_as_rows(Pass& pass, int dim) {
  if (mixes_members(pass)) return;
  require(pass.axes.size() == 1, "a pass that mixes members transforms one axis");
  const auto members = std::ranges::find(pass.members, dim, &Index::dim);
  pass.axes.push_back(*members);
  pass.members.erase(members);
}

}  // namespace

std::optional<int> mixed_dim(const Description& problem) {
  std::optional<int> mixed;
  for (const MappedRead& view : problem.views) {
    for (int dim = 0; view.of.of == Read::Of::result && dim < std::ssize(view.at); ++dim) {
      if (view.at[dim].is(dim)) continue;
      require(mixed.value_or(dim) == dim, "our kernels mix members along one axis");
      mixed = dim;
    }
  }
  return mixed;
}

void add_mixing(const Description& problem, Schedule& schedule) {
  const std::optional<int> dim = mixed_dim(problem);
  if (!dim) return;
  require(!problem.any_size, "our kernels for any size do not mix members");
  if (convolves(problem) && mixes_results_of(problem, 0)) {
    Pass& pivot = *std::ranges::find_if(schedule.passes, applies_user_spectrum);
    require(pivot.spectrum.table == kernels::kUserSpectrum, "this route cannot mix spectra");
    take_as_rows(pivot, *dim);
    pivot.fusion.bins.mixes = true;
  }
  Pass& last = schedule.passes.back();
  if (mixes_results_of(problem, static_cast<int>(problem.stages.size()) - 1)) {
    require(!has_twins(last) && last.out.chirp.table == kernels::kNoTable, "this route cannot mix results");
    take_as_rows(last, *dim);
    last.fusion.out.mixes = true;
  }
  const MemberRun run = run_of(problem);
  require(!mixes_members(last) || (!has_epilogue(last) && (run.length == 1 || run.dim != *dim)),
          "a pass that mixes members neither reduces them nor ends on whole lines");
}

}  // namespace fftune::passes

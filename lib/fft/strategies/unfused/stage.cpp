#include "fft/strategies/unfused/stage.hpp"

#include <functional>
#include <numeric>
#include <ranges>

namespace fftune::detail {
namespace {

/// Whether that side holds whole members one after another, without gaps.
bool lies_as_a_stage(const FullProblem& problem, Side side) {
  const std::vector<Dim> dims = dims_of(problem);
  std::int64_t expected = 1;
  for (const bool transformed : {true, false}) {
    for (const Dim& dim : std::views::reverse(dims)) {
      const std::int64_t length = side == Side::input ? dim.ilength : dim.olength;
      if (dim.transformed != transformed || length == 1) continue;
      if ((side == Side::input ? dim.istride : dim.ostride) != expected) return false;
      expected *= length;
    }
  }
  return !has_window(problem, side);
}

/// c2r would copy its input anyway, to preserve it.
bool has_plain_input(const FullProblem& problem) {
  return problem.itype == Storage::native && problem.expressions.load.empty() && problem.kind != Kind::c2r &&
         lies_as_a_stage(problem, Side::input);
}

double scale_left(const Problem& problem) {
  return is_cosine(problem) ? 1 : static_cast<double>(scale_of(problem));
}

bool has_plain_output(const FullProblem& problem) {
  return problem.otype == Storage::native && problem.expressions.store.empty() && problem.run == 1 &&
         scale_left(problem) == 1 && lies_as_a_stage(problem, Side::output);
}

FullProblem bare_transform(const Problem& problem, std::int64_t members, bool inverse, bool from_stage,
                           bool to_stage) {
  Problem bare;
  bare.shape = transformed_shape(problem);
  if (has_real_signal(problem)) bare.kind = inverse ? Kind::c2r : Kind::r2c;
  if (is_cosine(problem)) {
    bare.kind = problem.kind;
    bare.norm = problem.norm;
  }
  bare.precision = problem.precision;
  bare.direction = inverse ? Direction::inverse : Direction::forward;
  bare.batch = members;
  bare.inplace = from_stage && to_stage;
  bare.overwrite = from_stage;
  return canonical(bare);
}

}  // namespace

Stage::Stage(const FullProblem& problem, std::int64_t members)
    : reads_input(has_plain_input(problem)),
      writes_output(has_plain_output(problem) && (convolves(problem) || !reads_input)),
      scale(scale_left(problem)) {
  if (convolves(problem)) {
    transforms = {bare_transform(problem, members, false, !reads_input, true),
                  bare_transform(problem, members, true, true, !writes_output)};
  } else {
    transforms = {bare_transform(problem, members, is_inverse(problem), !reads_input, !writes_output)};
  }
  const std::vector<std::int64_t> bins = spectrum_shape(problem);
  bytes = (is_cosine(problem) ? 1 : 2) * scalar_bytes(problem.precision) *
          static_cast<std::size_t>(std::reduce(bins.begin(), bins.end(), members, std::multiplies{}));
}

}  // namespace fftune::detail

#include "host/arrays.hpp"

#include "host/check.hpp"
#include "host/steps.hpp"
#include "problem/extras.hpp"

namespace fftune::detail::host {
namespace {

std::size_t filter_bytes(const FullProblem& problem) {
  return takes_filter(problem) ? bytes_of(NamedArray{"", filter_type(problem), filter_shape(problem)}) : 0;
}

}  // namespace

Arrays::Arrays(const FullProblem& problem)
    : problem_(problem),
      in_(problem.input_bytes()),
      out_(problem.inplace ? 0 : problem.output_bytes()),
      filter_(filter_bytes(problem)) {
  in_.fill(0);
  out_.fill(0);
  filter_.fill(0);
  if (!convolves(problem) || has_extras(problem)) return;
  const probe::Shape taps = probe::shape_of(factors_problem(problem));
  write_signal(taps, filter_signal(taps), filter_.data());
}

std::size_t Arrays::bytes_for(const FullProblem& problem) {
  return problem.input_bytes() + (problem.inplace ? 1 : 2) * problem.output_bytes() + filter_bytes(problem);
}

}  // namespace fftune::detail::host

#include "host/arrays.hpp"

#include "host/check.hpp"

namespace fftune::detail::host {
namespace {

std::size_t filter_bytes(const Description& problem) {
  return problem.filter() != nullptr ? bytes_of(given_filter(problem)) : 0;
}

}  // namespace

Arrays::Arrays(const Description& problem)
    : problem_(problem),
      in_(problem.input_bytes()),
      out_(problem.inplace ? 0 : problem.output_bytes()),
      filter_(filter_bytes(problem)) {
  in_.fill(0);
  out_.fill(0);
  filter_.fill(0);
  for (const Tensor& array : problem.arrays()) {
    arrays_.emplace_back(bytes_of(array)).fill(0);
    operands_.arrays.at(arrays_.size() - 1) = arrays_.back().data();
  }
  for (std::size_t k = 0; k < problem.more_outputs.size(); ++k)
    operands_.more_outputs.at(k) = arrays_.emplace_back(bytes_of(problem.more_outputs[k])).data();
  if (!has_signal_filter(problem)) return;
  Problem signals = filter_problem(problem).fft();
  signals.shape = problem.filter()->taps;
  const probe::Shape taps = probe::shape_of(signals);
  write_signal(taps, filter_signal(taps), filter_.data());
}

std::size_t Arrays::bytes_for(const Description& problem) {
  std::size_t bytes = problem.input_bytes() + (problem.inplace ? 1 : 2) * problem.output_bytes();
  for (const Tensor& array : problem.arrays()) bytes += bytes_of(array);
  for (const Tensor& output : problem.more_outputs) bytes += bytes_of(output);
  return bytes + filter_bytes(problem);
}

}  // namespace fftune::detail::host

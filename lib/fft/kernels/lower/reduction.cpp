#include "fft/kernels/lower/reduction.hpp"

#include <algorithm>
#include <numeric>

#include "device/bytes.hpp"
#include "fft/kernels/lower/text.hpp"
#include "graph/members.hpp"

namespace fftune::passes {
namespace {

using detail::Dim;
using kernels::ceil_div;

std::size_t innermost_member_dim(const std::vector<Dim>& dims) {
  std::size_t dim = dims.size() - 1;
  while (dim > 0 && (dims[dim].transformed || dims[dim].length == 1)) --dim;
  return dim;
}

/// Adds the two indices that count `span` steps of `unit`, in pieces of `terms`.
void take_terms(Pass& pass, const Index& unit, std::int64_t span, int terms, std::int64_t piece_stride) {
  Index piece = every(unit, terms, ceil_div<std::int64_t>(span, terms));
  piece.out.address = piece_stride;
  piece.is_piece = true;
  pass.members.push_back(piece);
  pass.term = every(unit, 1, terms);
  pass.term.out.address = 0;
  pass.span = span;
}

}  // namespace

std::int64_t reduced_span(const detail::Description& problem) {
  const std::vector<Dim> dims = dims_of(problem);
  return std::gcd(problem.write().run, dims[innermost_member_dim(dims)].length);
}

Reduction::Reduction(const detail::Description& problem, std::vector<int> terms, End output)
    : problem_(problem),
      dims_(dims_of(problem)),
      terms_(std::move(terms)),
      output_(std::move(output)),
      dim_(innermost_member_dim(dims_)) {
  std::int64_t span = reduced_span(problem);
  std::int64_t spans = problem.write().run / span;
  for (const int count : terms_) {
    require(count <= std::min<std::int64_t>(span, kMostTerms), "a pass cannot combine so many members");
    require(counts_.empty() || count > 1, "a pass of the reduction combines nothing");
    span = counts_.emplace_back(std::exchange(spans, 1) * ceil_div<std::int64_t>(span, count));
  }
  require(counts_.back() == 1, "the route does not reduce whole runs");
  for (const Dim& dim : dims_) elements_ *= dim.transformed ? dim.olength : 1;
}

End Reduction::partials(std::size_t stage) const {
  if (counts_[stage] == 1) return output_;
  End end{stage % 2 == 0 ? Array::partials : Array::more_partials, output_.strides, output_.port,
          output_.edge};
  end.edge.converts = false;
  std::int64_t element_step = 1;
  std::int64_t run_step = counts_[stage] * elements_;
  for (std::size_t d = dims_.size(); d-- > 0;) {
    std::int64_t& step = dims_[d].transformed ? element_step : run_step;
    end.strides[d] = std::exchange(step, step * dims_[d].olength);
  }
  return end;
}

End Reduction::target() const {
  End end = partials(0);
  if (counts_[0] == 1) return end;
  // Along dim_, a step is one of a whole span.
  const std::int64_t span = reduced_span(problem_);
  std::int64_t step = ceil_div<std::int64_t>(span, terms_[0]) * elements_;
  for (std::size_t d = dim_ + 1; d-- > 0;) {
    if (!dims_[d].transformed)
      end.strides[d] = std::exchange(step, step * dims_[d].length / (d == dim_ ? span : 1));
  }
  return end;
}

Pass Reduction::combining_pass(std::size_t stage) const {
  const End source = partials(stage - 1);
  const End sink = partials(stage);
  Pass pass{problem_.precision(), Job::fft, {Index{}}, {}};
  pass.source = source.array;
  pass.target = sink.array;
  pass.in.element = pass.out.element =
      problem_.output().type.complex ? kernels::Element::complex : kernels::Element::real;
  pass.out.fused = pass.fusion.out.converts = sink.edge.converts;
  for (std::size_t d = 0; d < dims_.size(); ++d) {
    pass.members.push_back({dims_[d].olength, {source.strides[d]}, {sink.strides[d]}});
  }
  take_terms(pass, {1, {elements_}, {}}, counts_[stage - 1], terms_[stage], elements_);
  return pass;
}

void Reduction::finish(Schedule& schedule) const {
  Pass& last = schedule.passes.back();
  Index& members = *std::ranges::find(last.members, static_cast<int>(dim_), &Index::dim);
  const Index unit = members;
  const std::int64_t span = reduced_span(problem_);
  members = every(unit, span, unit.extent / span);
  members.out.address = unit.out.address;
  take_terms(last, unit, span, terms_[0], elements_);
  for (std::size_t stage = 1; stage < terms_.size(); ++stage)
    schedule.passes.push_back(combining_pass(stage));

  const auto bytes_after = [&](std::size_t stage) {
    if (stage + 1 >= counts_.size()) return std::size_t{0};
    const std::int64_t values =
        detail::member_count(problem_.fft()) / problem_.write().run * counts_[stage] * elements_;
    return detail::aligned_size(values *
                                bytes_of(detail::ElementType{detail::storage_for(problem_.precision()),
                                                             problem_.output().type.complex}));
  };
  schedule.bytes_of(Array::partials) = bytes_after(0);
  schedule.bytes_of(Array::more_partials) = bytes_after(1);
}

}  // namespace fftune::passes

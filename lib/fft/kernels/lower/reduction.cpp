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

/// Adds the two indices that count `span` steps of `unit`, in pieces of `terms`.
void take_terms(Pass& pass, const Index& unit, std::int64_t span, int terms, std::int64_t piece_stride) {
  Index piece = every(unit, terms, ceil_div<std::int64_t>(span, terms));
  piece.out.address = piece_stride;
  piece.is_piece = true;
  pass.members.push_back(piece);
  pass.term = every(unit, 1, terms);
  // Abreast, nothing is written by this step. It only puts the lanes along the lines.
  if (!pass.out.abreast) pass.term.out.address = 0;
  pass.span = span;
}

}  // namespace

std::int64_t reduced_span(const detail::Description& problem) {
  const MemberRun run = run_of(problem);
  return std::gcd(run.length, detail::lengths_of(problem.fft())[run.dim]);
}

RunReduction::RunReduction(const detail::Description& problem, std::vector<int> terms, End output)
    : problem_(problem),
      dims_(dims_of(problem)),
      terms_(std::move(terms)),
      output_(std::move(output)),
      run_(run_of(problem)),
      is_complex_(problem.write().after ? is_complex(problem.graph[problem.write().value].type)
                                        : problem.output().type.complex) {
  std::int64_t span = reduced_span(problem);
  std::int64_t spans = run_.length / span;
  for (const int count : terms_) {
    require(count <= std::min<std::int64_t>(span, kMostTerms), "a pass cannot combine so many members");
    require(counts_.empty() || count > 1, "a pass of the reduction combines nothing");
    span = counts_.emplace_back(std::exchange(spans, 1) * ceil_div<std::int64_t>(span, count));
  }
  require(counts_.back() == 1, "the route does not reduce whole runs");
  require(terms_.size() == 1 ||
              (problem.writes.size() == 1 && !problem.output().is_mapped &&
               problem.write().how != detail::Combiner::argmax && !(is_complex_ && is_real_output(problem))),
          "only one sum or maximum can take several passes");
  for (const Dim& dim : dims_) elements_ *= dim.transformed ? dim.olength : 1;
}

End RunReduction::partials(std::size_t stage) const {
  if (counts_[stage] == 1) return output_;
  End end{stage % 2 == 0 ? Array::partials : Array::more_partials, output_.strides, output_.port,
          output_.edge};
  end.edge.converts = end.port.emits = false;
  end.port.element =
      is_complex_ || is_real_output(problem_) ? kernels::Element::complex : kernels::Element::real;
  std::int64_t element_step = 1;
  std::int64_t run_step = counts_[stage] * elements_;
  for (std::size_t d = dims_.size(); d-- > 0;) {
    std::int64_t& step = dims_[d].transformed ? element_step : run_step;
    end.strides[d] = std::exchange(step, step * dims_[d].olength);
  }
  return end;
}

End RunReduction::target() const {
  End end = partials(0);
  if (counts_[0] == 1) return end;
  // Along the run's dimension, a step is one of a whole span.
  const auto dim = static_cast<std::size_t>(run_.dim);
  const std::int64_t span = reduced_span(problem_);
  std::int64_t step = ceil_div<std::int64_t>(span, terms_[0]) * elements_;
  for (std::size_t d = dim + 1; d-- > 0;) {
    if (!dims_[d].transformed)
      end.strides[d] = std::exchange(step, step * dims_[d].length / (d == dim ? span : 1));
  }
  return end;
}

Pass RunReduction::combining_pass(std::size_t stage) const {
  const End source = partials(stage - 1);
  const End sink = partials(stage);
  Pass pass{problem_.precision(), Job::fft, {Index{}}, {}};
  pass.source = source.array;
  pass.target = sink.array;
  pass.in.element = pass.out.element = is_complex_ ? kernels::Element::complex : kernels::Element::real;
  pass.fusion.out.converts = sink.edge.converts;
  pass.out.emits = pass.fusion.out.evaluates = sink.port.emits;
  pass.out.fused = sink.edge.converts || sink.port.emits;
  for (std::size_t d = 0; d < dims_.size(); ++d) {
    pass.members.push_back({dims_[d].olength,
                            {source.strides[d]},
                            {.address = sink.strides[d], .index = 1},
                            0,
                            static_cast<int>(d)});
  }
  take_terms(pass, {1, {elements_}, {}}, counts_[stage - 1], terms_[stage], elements_);
  return pass;
}

void RunReduction::finish(Schedule& schedule) const {
  Pass& last = schedule.passes.back();
  Index& members = *std::ranges::find(last.members, run_.dim, &Index::dim);
  const Index unit = members;
  const std::int64_t span = reduced_span(problem_);
  members = every(unit, span, unit.extent / span);
  members.out.address = unit.out.address;
  require(!last.out.emits || !has_twins(last), "twins cannot keep totals for such writes");
  take_terms(last, unit, span, terms_[0], elements_);
  for (std::size_t stage = 1; stage < terms_.size(); ++stage)
    schedule.passes.push_back(combining_pass(stage));

  const auto bytes_after = [&](std::size_t stage) {
    if (stage + 1 >= counts_.size()) return std::size_t{0};
    const std::int64_t values =
        detail::member_count(problem_.fft()) / run_.length * counts_[stage] * elements_;
    return detail::aligned_size(
        values * bytes_of(detail::ElementType{detail::storage_for(problem_.precision()), is_complex_}));
  };
  schedule.bytes_of(Array::partials) = bytes_after(0);
  schedule.bytes_of(Array::more_partials) = bytes_after(1);
}

}  // namespace fftune::passes

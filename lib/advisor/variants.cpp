#include "advisor/variants.hpp"

#include <cmath>
#include <utility>

#include "graph/layout.hpp"

namespace fftune::detail::advisor {
namespace {

using fftune::advisor::Choice;

/// The answers that a choice allows, the problem's own first.
std::vector<bool> answers(std::optional<Choice> choice, bool given) {
  if (choice == Choice::either) return {given, !given};
  return {choice ? choice == Choice::yes : given};
}

void set_kind(Problem& problem, bool is_real, bool is_forward) {
  problem.kind = Kind::c2c;
  if (is_real) problem.kind = is_forward ? Kind::r2c : Kind::c2r;
  problem.direction = is_real || is_forward ? Direction::forward : Direction::inverse;
}

/// Replaces each problem by one for each answer.
template <typename Apply>
void branch(std::vector<Problem>& problems, const std::vector<bool>& allowed, const Apply& apply) {
  for (const Problem& problem : std::exchange(problems, {})) {
    for (const bool answer : allowed) apply(problems.emplace_back(problem), answer);
  }
}

bool is_impossible(const Problem& problem) {
  try {
    canonical(problem);
    return false;
  } catch (const InputError&) {
    return true;
  }
}

}  // namespace

void validate_request(const Request& request) {
  constexpr int kMaxCount = 1000;
  const Problem problem = canonical(request.problem);
  const char* const instead = "; to compare sizes, tune or bench each of them";
  if (is_cosine(problem)) {
    throw InputError(std::string("the advisor has no model of cosine and sine kinds") + instead);
  }
  if (const std::size_t axes = axes_of(problem).size(); axes > kMostAxes) {
    throw InputError("the advisor takes at most 3 transformed axes, not " + std::to_string(axes) + instead);
  }
  if (!problem.istrides.empty() || !problem.ostrides.empty()) {
    throw InputError("the advisor takes packed arrays, since strides would not suit another size");
  }
  if (problem.in != Location::device || problem.out != Location::device) {
    throw InputError("the advisor takes data on the device; leave out data=, in= and out=");
  }
  if (request.batched == Choice::yes && problem.batch == 1) {
    throw InputError("a batched variant needs batch=N in the problem");
  }
  if (request.count < 1 || request.count > kMaxCount) {
    throw InputError("the count must be from 1 to 1000, not " + std::to_string(request.count));
  }
  if (!std::isfinite(request.max_change) || request.max_change < 0) {
    throw InputError("the largest change must be a percentage of at least 0");
  }
  for (const int axis : request.fixed_axes) {
    if (axis >= 0 && std::cmp_less(axis, problem.shape.size())) continue;
    throw InputError("fixed axis " + std::to_string(axis) + " is out of range: the shape has axes 0 to " +
                     std::to_string(problem.shape.size() - 1));
  }
}

std::vector<Problem> variants_of(const Request& request) {
  const Problem& given = request.problem;
  std::vector<Problem> variants = {given};
  if (given.batch > 1) {
    branch(variants, answers(request.batched, true),
           [](Problem& problem, bool yes) { problem.batch = yes ? problem.batch : 1; });
  }
  branch(variants, answers(request.single_precision, given.precision == Precision::f32),
         [](Problem& problem, bool yes) { problem.precision = yes ? Precision::f32 : Precision::f64; });
  branch(variants, answers(request.real, has_real_signal(given)),
         [](Problem& problem, bool yes) { set_kind(problem, yes, !is_inverse(problem)); });
  branch(variants, answers(request.forward, !is_inverse(given)),
         [](Problem& problem, bool yes) { set_kind(problem, has_real_signal(problem), yes); });
  branch(variants, answers(request.inplace, given.inplace),
         [](Problem& problem, bool yes) { problem.inplace = yes; });
  // The first holds what was demanded. Any other comes of an `either`, which asks for nothing impossible.
  canonical(variants.front());
  std::erase_if(variants, is_impossible);
  return variants;
}

}  // namespace fftune::detail::advisor

#include "graph/writes.hpp"

#include <algorithm>
#include <tuple>

#include "graph/layout.hpp"
#include "graph/views.hpp"

namespace fftune::detail {
namespace {

bool only_drops(const Description& problem, const Write& write, const std::vector<std::int64_t>& shape) {
  const std::vector<std::int64_t> elements = elements_of(problem, write);
  for (int d = 0; d < std::ssize(shape); ++d) {
    const Coordinate& at = write.place[d];
    if (at.is(d) ? shape[d] != elements[d] : !at.is_constant() || shape[d] != 1) return false;
  }
  return true;
}

bool only_overlaps(const Write& write) {
  std::array<int, kMaxRank + 1> uses = {};
  for (const Coordinate& at : write.place) {
    const auto terms = std::ranges::count_if(at.steps, [](std::int64_t step) { return step != 0; });
    if (at.gather >= 0 || terms > 2 || std::ranges::min(at.steps) < 0) return false;
    if (terms > 0 && std::ranges::count(at.steps, 1) == 0) return false;
    for (std::size_t d = 0; d < uses.size(); ++d) uses.at(d) += at.steps.at(d) != 0 ? 1 : 0;
  }
  return std::ranges::max(uses) <= 1;
}

}  // namespace

WriteForm form_of(const Description& problem, std::size_t number) {
  const Write& write = problem.writes[number];
  if (write.matrix >= 0) return WriteForm::matrix;
  if (write.place.empty()) return write.how == Combiner::none ? WriteForm::direct : WriteForm::runs;
  if (only_drops(problem, write, problem.output(number).shape)) return WriteForm::reduces;
  return only_overlaps(write) ? WriteForm::overlaps : WriteForm::scatters;
}

bool has_form(const Description& problem, WriteForm form) {
  for (std::size_t k = 0; k < problem.writes.size(); ++k) {
    if (form_of(problem, k) == form) return true;
  }
  return false;
}

std::vector<int> dropped_dims(const Description& problem, const Write& write) {
  const std::vector<std::int64_t> elements = elements_of(problem, write);
  std::vector<int> dims;
  for (int d = 1; d < std::ssize(write.place); ++d) {
    const auto steps = [&](const Coordinate& at) { return at.steps.at(d) != 0; };
    const auto changes = [&](NodeId gather) { return depends_on(problem, gather, d); };
    if (elements[d] > 1 && std::ranges::none_of(write.place, steps) &&
        std::ranges::none_of(write.gathers, changes))
      dims.push_back(d);
  }
  return dims;
}

bool has_same_elements(const Description& problem, const Write& one, const Write& other) {
  const auto fields = [](const Segment& of) { return std::tie(of.first, of.end, of.start, of.step); };
  const auto is_same = [&](const AxisMap& a, const AxisMap& b) {
    return std::ranges::equal(a, b, {}, fields, fields);
  };
  return std::ranges::equal(one.map, other.map, is_same) &&
         elements_of(problem, one) == elements_of(problem, other);
}

}  // namespace fftune::detail

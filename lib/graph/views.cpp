#include "graph/views.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

/// Positions stay so far inside 64 bits that no sum or segment overflows.
constexpr double kFarthest = 0x1p50;

bool is_near(std::int64_t number) { return std::abs(static_cast<double>(number)) <= kFarthest; }

/// a + factor * b, unless that is too large.
std::optional<Coordinate> sum_of(Coordinate a, std::int64_t factor, const Coordinate& b) {
  const auto add = [&](std::int64_t& to, std::int64_t term) {
    return std::abs(static_cast<double>(factor) * static_cast<double>(term)) <= kFarthest &&
           is_near(to += factor * term);
  };
  bool fits = add(a.offset, b.offset);
  for (std::size_t d = 0; d < a.steps.size(); ++d) fits = fits && add(a.steps.at(d), b.steps.at(d));
  return fits ? std::optional(a) : std::nullopt;
}

std::optional<Coordinate> affine_from(const graph::Node& node, const Coordinate& a, const Coordinate& b) {
  if (node.is("+")) return sum_of(a, 1, b);
  if (node.is("-")) return sum_of(node.inputs().size() == 1 ? Coordinate() : a, -1, b);
  // A constant factor comes last.
  return node.is("*") && b.is_constant() ? sum_of({}, b.offset, a) : std::nullopt;
}

std::optional<Coordinate> affine_of(const graph::Graph& graph, NodeId root) {
  std::map<NodeId, Coordinate> known;
  for (const NodeId id : graph.needed_by({&root, 1})) {
    const graph::Node& node = graph[id];
    std::optional<Coordinate> value;
    if (node.is_constant() && is_integral(node.type)) {
      const double number = graph.value_of(id).value_or(0);
      if (std::abs(number) <= kFarthest) value = Coordinate{static_cast<std::int64_t>(number)};
    } else if (node.is_leaf()) {
      if (Read::at(node.leaf).of == Read::Of::index) value = Coordinate::of(Read::at(node.leaf).which);
    } else if (node.type == graph::Type::i64) {
      value = affine_from(node, known.at(node.inputs().front()), known.at(node.inputs().back()));
    }
    if (!value) return std::nullopt;
    known[id] = *value;
  }
  return known.at(root);
}

std::optional<Coordinate> affine_of(const Description& problem, const Subscript& subscript) {
  return subscript.position ? affine_of(problem.graph, *subscript.position) : subscript.coordinate;
}

/// The parts of the segments that lie between the two positions, and lead into an axis of that length.
AxisMap clipped(AxisMap segments, std::pair<std::int64_t, std::int64_t> range, std::int64_t length) {
  if (segments.empty()) segments = {{0, length}};
  for (auto& [first, end, start, step] : segments) {
    if (std::abs(step) > 1 || !is_near(start))
      throw InputError("a segment has a step of -1, 0 or 1, and starts within 2^50");
    // The positions that it leads inside.
    std::pair<long long, long long> inside = range;
    if (step != 0)
      inside = step > 0 ? std::pair(-start, length - 1 - start) : std::pair(start - length + 1, start);
    first = std::max<long long>({first, range.first, inside.first});
    end = std::min<long long>({end, range.second + 1, inside.second + 1});
    if (step == 0 && (start < 0 || start >= length)) end = first;
  }
  segments = simplified(segments, -1);
  const auto overlap = [](const Segment& a, const Segment& b) { return b.first < a.end; };
  if (std::ranges::adjacent_find(segments, overlap) != segments.end())
    throw InputError("two segments hold the same position");
  return segments;
}

std::optional<Coordinate> coordinate_of(Description& problem, const Subscript& subscript, std::int64_t length,
                                        const std::vector<std::int64_t>& elements,
                                        std::vector<NodeId>& gathers) {
  if (subscript.position && !is_integral(problem.graph[*subscript.position].type))
    throw InputError(
        "a subscript must be an integer; use an array of integers, or cast a Real, as in x[(long long)k], "
        "which in f32 is exact up to 2^24");
  const auto range = range_of(problem, subscript, elements);
  Coordinate at = affine_of(problem, subscript).value_or(Coordinate());
  at.segments = clipped(subscript.coordinate.segments,
                        range.value_or(std::pair(-kMaxElements, 2 * kMaxElements)), length);
  if (at.segments.empty()) return std::nullopt;
  if (!range) {
    if (gathers.size() == graph::kMaxInputs)
      throw InputError("at most 4 subscripts of one array can be more than sums of indices");
    at.gather = static_cast<int>(gathers.size());
    gathers.push_back(problem.graph.cast(subscript.position.value_or(0), graph::Type::i64));
    return at;
  }
  // The batch may grow.
  for (std::size_t d = 1; d < at.steps.size(); ++d) {
    if (d >= elements.size() || elements[d] == 1) at.steps.at(d) = 0;
  }
  const Segment first = at.segments.front();
  const bool holds_all = first.first == range->first && first.end == range->second + 1;
  if (!holds_all || (first.step != 1 && at.steps != Coordinate().steps)) return at;
  return Coordinate{first.start + first.step * at.offset, at.steps};
}

}  // namespace

std::optional<std::pair<std::int64_t, std::int64_t>> range_of(const Description& problem,
                                                              const Subscript& subscript,
                                                              const std::vector<std::int64_t>& elements) {
  const std::optional<Coordinate> at = affine_of(problem, subscript);
  if (!at) return std::nullopt;
  std::optional<Coordinate> least = sum_of({}, 1, {at->offset});
  std::optional<Coordinate> most = least;
  for (std::size_t d = 0; d < elements.size() && least && most; ++d) {
    const std::int64_t step = at->steps.at(d);
    (step < 0 ? least : most) = sum_of(step < 0 ? *least : *most, elements[d] - 1, {step});
  }
  if (!least || !most) throw InputError("a subscript reaches beyond 2^50");
  return std::pair(least->offset, most->offset);
}

std::optional<Coordinates> coordinates_of(Description& problem, const std::vector<Subscript>& subscripts,
                                          const std::vector<std::int64_t>& shape,
                                          const std::vector<std::int64_t>& elements,
                                          std::vector<NodeId>& gathers) {
  Coordinates all;
  bool is_inside = true;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    const std::optional<Coordinate> at =
        coordinate_of(problem, subscripts.at(d), shape[d], elements, gathers);
    is_inside = is_inside && at;
    // Along an axis of one element, 0 is the index.
    const bool is_index = at && at->is_constant() && d > 0 && shape.size() == elements.size() &&
                          shape[d] == 1 && elements[d] == 1;
    all.push_back(is_index ? Coordinate::of(static_cast<int>(d)) : at.value_or(Coordinate()));
  }
  return is_inside ? std::optional(all) : std::nullopt;
}

NodeId read_at(Description& problem, Read what, const std::vector<Subscript>& subscripts,
               const std::vector<std::int64_t>& elements) {
  const bool is_result = what.of == Read::Of::result;
  const std::vector<std::int64_t>& shape = is_result ? elements : problem.tensors.at(what.which).shape;
  const NodeId plain = problem.read(what);
  const graph::Type type = problem.graph[plain].type;
  std::vector<NodeId> gathers;
  const std::optional<Coordinates> at = coordinates_of(problem, subscripts, shape, elements, gathers);
  if (!at) return problem.graph.constant(0, type);

  bool is_leaf = shape.size() == elements.size() && (is_result || !problem.tensors[what.which].is_mapped);
  for (int d = 0; d < std::ssize(shape); ++d) {
    const bool is_own = (*at)[d].is(d);
    if (is_result && !is_own && is_transformed(problem.fft(), d))
      throw InputError("after a transform, the subscript of x along the transformed axis " +
                       std::to_string(d - 1) + " must be i" + std::to_string(d - 1));
    const bool is_broadcast =
        !is_result && what.which != Description::kInput && shape[d] == 1 && (*at)[d].is_affine();
    is_leaf = is_leaf && ((is_own && shape[d] == elements[d]) || is_broadcast);
  }
  if (is_leaf) return plain;
  const auto found = std::ranges::find_if(
      problem.views, [&](const MappedRead& view) { return view.of == what && view.at == *at; });
  const Read view{Read::Of::view, static_cast<int>(found - problem.views.begin())};
  if (found == problem.views.end()) problem.views.push_back({what, *at});
  return problem.graph.leaf(view.leaf(), type, gathers);
}

bool depends_on(const Description& problem, NodeId value, int dim) {
  const bool is_of_members = !is_transformed(problem.fft(), dim);
  return std::ranges::any_of(problem.graph.leaves_of(value), [&](int leaf) {
    const auto [of, which] = Read::at(leaf);
    if (of == Read::Of::view)
      return std::ranges::any_of(problem.views[which].at,
                                 [&](const Coordinate& at) { return at.steps.at(dim) != 0; });
    if (of == Read::Of::tensor) {
      const Tensor& tensor = problem.tensors[which];
      return which == Description::kInput ||
             tensor.shape[tensor.is_filter && is_of_members ? kBatchDim : dim] > 1;
    }
    return of == Read::Of::result || (of == Read::Of::index && which == dim) ||
           (of == Read::Of::member && is_of_members);
  });
}

}  // namespace fftune::detail

#include "fft/tuning/index_range.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "graph/members.hpp"

namespace fftune::detail {
namespace {

struct Gather {
  NodeId position;
  std::int64_t end;  ///< of the positions that lead straight into the tensor
};

std::vector<Gather> gathers_of(const Description& problem) {
  std::vector<Gather> gathers;
  const auto add = [&](const Coordinates& coordinates, std::span<const NodeId> positions,
                       const Tensor& tensor) {
    for (std::size_t d = 0; d < coordinates.size(); ++d) {
      if (coordinates[d].gather >= 0) gathers.push_back({positions[coordinates[d].gather], tensor.shape[d]});
    }
  };
  for (const NodeId id : problem.graph.needed_by(problem.values())) {
    const graph::Node& node = problem.graph[id];
    if (!node.is_leaf() || Read::at(node.leaf).of != Read::Of::view) continue;
    const auto& [of, at] = problem.views[Read::at(node.leaf).which];
    add(at, node.inputs(),
        of.of == Read::Of::tensor ? problem.tensors[of.which] : Tensor{.shape = lengths_of(problem.fft())});
  }
  for (std::size_t k = 0; k < problem.writes.size(); ++k)
    add(problem.writes[k].place, problem.writes[k].gathers, problem.output(k));
  return gathers;
}

/// What a leaf reads, through a view or not.
Read source_of(const Description& problem, int leaf) {
  const Read read = Read::at(leaf);
  return read.of == Read::Of::view ? problem.views[read.which].of : read;
}

/// At the last element, if all that is read is `number`.
double position_for(const Description& problem, NodeId position, std::int64_t number) {
  const std::vector<std::int64_t> lengths = whole_lengths(problem);
  graph::Graph constants;
  const NodeId folded = constants.copy(problem.graph, position, [&](const graph::Node& leaf) {
    const auto [of, which] = Read::at(leaf.leaf);
    return constants.integer(of == Read::Of::index ? lengths[which] - 1 : number, graph::Type::i64);
  });
  return constants.value_of(folded).value_or(0);
}

}  // namespace

std::optional<std::int64_t> index_range(const Description& problem, int tensor) {
  std::optional<std::int64_t> range;
  const Storage storage = problem.tensors[tensor].type.storage;
  if (!is_integer(storage)) return range;
  const std::int64_t largest = INT64_MAX >> (64 - 8 * bytes_of(storage));
  const auto is_own = [&](int leaf) { return source_of(problem, leaf) == Read{Read::Of::tensor, tensor}; };
  for (const auto& [position, end] : gathers_of(problem)) {
    if (std::ranges::none_of(problem.graph.leaves_of(position), is_own)) continue;
    const auto is_inside = [&](std::int64_t n) {
      return position_for(problem, position, n) < static_cast<double>(end);
    };
    range = std::min(range.value_or(largest), first_without(1, end, is_inside));
  }
  return range;
}

}  // namespace fftune::detail

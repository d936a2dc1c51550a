#include "graph/key.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <map>
#include <utility>

namespace fftune::detail {
namespace {

/// The number of no leaf.
constexpr int kUnused = 1000;

/// The arrays, and then the scalars.
std::vector<Read> named_reads(const Description& problem) {
  std::vector<Read> reads;
  for (int i = 0; i < std::ssize(problem.arrays()); ++i)
    reads.push_back({Read::Of::tensor, Description::kFirstOperand + i});
  for (int i = 0; i < std::ssize(problem.scalars); ++i) reads.push_back({Read::Of::scalar, i});
  return reads;
}

/// What tells an array from others but its name. A scalar's leaf says it all.
std::string form_of(const Description& problem, Read read) {
  if (read.of != Read::Of::tensor) return "";
  const Tensor& array = problem.tensors[read.which];
  return fmt::format("{} {}", static_cast<int>(array.type.storage), fmt::join(array.shape, "x"));
}

/// Builds the values again in `into`, with these numbers for some of the leaves.
std::vector<NodeId> renumbered(const Description& problem, const std::map<int, int>& numbers,
                               graph::Graph& into) {
  std::vector<NodeId> values = problem.values();
  for (NodeId& value : values) {
    value = into.copy(problem.graph, value, [&](const graph::Node& node) {
      return into.leaf(numbers.contains(node.leaf) ? numbers.at(node.leaf) : node.leaf, node.type);
    });
  }
  return values;
}

/// Of the values, where the filter's number does not depend on the arrays before it.
std::string hashes(const Description& problem, std::map<int, int> numbers) {
  if (problem.filter() != nullptr)
    numbers[Read{Read::Of::tensor, static_cast<int>(problem.tensors.size()) - 1}.leaf()] = kUnused;
  graph::Graph graph;
  std::string text;
  for (const NodeId value : renumbered(problem, numbers, graph))
    text += fmt::format(" {:x}", graph[value].hash);
  return text;
}

/// With this operand marked and all others alike, the values say what is done with it.
std::string part_played(const Description& problem, Read read) {
  std::map<int, int> numbers;
  for (const Read other : named_reads(problem)) numbers[other.leaf()] = kUnused + (other == read ? 1 : 2);
  return hashes(problem, numbers);
}

}  // namespace

void order_operands(Description& problem) {
  const std::vector<Read> places = named_reads(problem);
  std::vector<Read> sorted = places;
  std::map<int, std::pair<bool, std::string>> ranks;
  for (const Read read : places)
    ranks[read.leaf()] = {!is_ever_read(problem, read), form_of(problem, read) + part_played(problem, read)};
  std::ranges::stable_sort(sorted, {}, [&](Read read) { return std::pair(read.of, ranks.at(read.leaf())); });

  const Description before = problem;
  std::map<int, int> numbers;
  for (std::size_t i = 0; i < places.size(); ++i) {
    numbers[sorted[i].leaf()] = places[i].leaf();
    if (places[i].of == Read::Of::tensor) problem.tensors[places[i].which] = before.tensors[sorted[i].which];
    if (places[i].of == Read::Of::scalar) problem.scalars[places[i].which] = before.scalars[sorted[i].which];
  }
  problem.graph = {};
  const std::vector<NodeId> values = renumbered(before, numbers, problem.graph);
  auto value = values.begin();
  for (Stage& stage : problem.stages) stage.input = *value++;
  for (Write& write : problem.writes) write.value = *value++;
}

std::string hash_of(const Description& problem) {
  std::string all = hashes(problem, {});
  for (const Read read : named_reads(problem)) {
    if (is_ever_read(problem, read)) all += ";" + form_of(problem, read);
  }
  const XXH128_hash_t hash = XXH3_128bits(all.data(), all.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace fftune::detail

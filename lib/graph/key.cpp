#include "graph/key.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "graph/layout.hpp"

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
std::string layout_text(const Description& problem, Read read) {
  if (read.of != Read::Of::tensor) return "";
  const Tensor& array = problem.tensors[read.which];
  const bool is_packed = array.strides == operand("", array.type, array.shape).strides;
  return fmt::format("{} {}", static_cast<int>(array.type.storage), fmt::join(array.shape, "x")) +
         (is_packed ? "" : fmt::format(" {}", array.strides));
}

std::string text_of(const AxisMap& segments) {
  std::string text;
  for (const auto& [first, end, start, step] : segments)
    text += fmt::format(" {}:{}:{}:{}", first, end, start, step);
  return text + ",";
}

std::string text_of(const Coordinates& coordinates) {
  std::string text;
  for (const Coordinate& one : coordinates)
    text += fmt::format("{}{}{}{}", one.offset, one.steps, one.gather, text_of(one.segments));
  return text;
}

/// What the values do not say of a write.
std::string text_of(const Description& problem, std::size_t number) {
  const Write& write = problem.writes[number];
  const Tensor& output = problem.output(number);
  std::string text = fmt::format(";{} {} {} {} {} {}{}", static_cast<int>(write.how), write.run, write.matrix,
                                 write.after.has_value(), static_cast<int>(output.type.storage),
                                 output.type.complex, text_of(write.place));
  // The words say the rest of the first.
  if (number == 0) return text;
  for (const AxisMap& segments : write.map) text += text_of(segments);
  text += fmt::format("{}", std::span(output.shape).subspan(1));
  return output.strides == packed_strides(output.shape) ? text : text + fmt::format("{}", output.strides);
}

int number_in(const std::map<int, int>& numbers, int leaf) {
  return numbers.contains(leaf) ? numbers.at(leaf) : leaf;
}

/// Builds the values again in `into`, with these numbers for some of the leaves.
std::vector<NodeId> renumbered(const Description& problem, const std::map<int, int>& numbers,
                               graph::Graph& into) {
  std::vector<NodeId> values = problem.values();
  for (NodeId& value : values) {
    value = into.copy(problem.graph, value, [&](const graph::Node& node) {
      return into.leaf(number_in(numbers, node.leaf), node.type, node.inputs());
    });
  }
  return values;
}

/// Of the values, where the filter's number does not depend on the arrays before it.
std::string hashes(const Description& problem, std::map<int, int> numbers) {
  if (problem.filter() != nullptr)
    numbers[Read{Read::Of::tensor, static_cast<int>(problem.tensors.size()) - 1}.leaf()] = kUnused;
  // A view counts by what it reads, and not by when it was made.
  std::set<std::string> views;
  for (int v = 0; v < std::ssize(problem.views); ++v) {
    const MappedRead& view = problem.views[v];
    const std::string& own =
        *views.insert(fmt::format(" {}:{}", number_in(numbers, view.of.leaf()), text_of(view.at))).first;
    numbers[Read{Read::Of::view, v}.leaf()] =
        2 * kUnused + static_cast<int>(XXH3_64bits(own.data(), own.size()) >> 34U);
  }
  graph::Graph graph;
  std::string text = fmt::format("{}", fmt::join(views, ""));
  for (const Write& write : problem.writes) {
    if (write.matrix >= 0)
      text += fmt::format(" m{}", number_in(numbers, Read{Read::Of::tensor, write.matrix}.leaf()));
  }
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

void renumber(Description& problem, const std::map<int, int>& numbers) {
  graph::Graph graph;
  const std::vector<NodeId> values = renumbered(problem, numbers, graph);
  problem.graph = std::move(graph);
  auto value = values.begin();
  for (Stage& stage : problem.stages) stage.input = *value++;
  for (Write& write : problem.writes) write.value = *value++;
  for (Write& write : problem.writes) {
    for (NodeId& gather : write.gathers) gather = *value++;
    if (write.after) write.after = *value++;
    if (write.matrix >= 0)
      write.matrix = Read::at(number_in(numbers, Read{Read::Of::tensor, write.matrix}.leaf())).which;
  }
  for (MappedRead& view : problem.views) view.of = Read::at(number_in(numbers, view.of.leaf()));
}

void drop_unused_views(Description& problem) {
  if (problem.views.empty()) return;
  const std::vector<MappedRead> views = std::exchange(problem.views, {});
  std::map<int, int> numbers;
  for (const NodeId id : problem.graph.needed_by(problem.values())) {
    const int leaf = problem.graph[id].leaf;
    if (leaf < Read{Read::Of::view}.leaf() || numbers.contains(leaf)) continue;
    numbers[leaf] = Read{Read::Of::view, static_cast<int>(problem.views.size())}.leaf();
    problem.views.push_back(views[Read::at(leaf).which]);
  }
  renumber(problem, numbers);
}

void order_operands(Description& problem) {
  drop_unused_views(problem);
  const std::vector<Read> places = named_reads(problem);
  std::vector<Read> sorted = places;
  std::map<int, std::pair<bool, std::string>> ranks;
  for (const Read read : places)
    ranks[read.leaf()] = {!is_ever_read(problem, read),
                          layout_text(problem, read) + part_played(problem, read)};
  std::ranges::stable_sort(sorted, {}, [&](Read read) { return std::pair(read.of, ranks.at(read.leaf())); });

  const Description before = problem;
  std::map<int, int> numbers;
  for (std::size_t i = 0; i < places.size(); ++i) {
    numbers[sorted[i].leaf()] = places[i].leaf();
    if (places[i].of == Read::Of::tensor) problem.tensors[places[i].which] = before.tensors[sorted[i].which];
    if (places[i].of == Read::Of::scalar) problem.scalars[places[i].which] = before.scalars[sorted[i].which];
  }
  renumber(problem, numbers);
}

std::string hash_of(const Description& problem) {
  std::string all = hashes(problem, {});
  for (const Read read : named_reads(problem)) {
    if (is_ever_read(problem, read)) all += ";" + layout_text(problem, read);
  }
  for (std::size_t k = 0; !is_plain(problem) && k < problem.writes.size(); ++k) all += text_of(problem, k);
  const XXH128_hash_t hash = XXH3_128bits(all.data(), all.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace fftune::detail

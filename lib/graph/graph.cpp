#include "graph/graph.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "fftune/error.hpp"

namespace fftune::graph {
namespace {

/// Hashes go into the keys of stored caches, so this must not change.
std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  hash = (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15U + 1;
  hash = (hash ^ (hash >> 32)) * 0xD6E8FEB86659FD93U;
  return hash ^ (hash >> 29);
}

const Op& cast_between(Type from, Type to) {
  return *std::ranges::find_if(operations(), [&](const Op& row) {
    return row.name == "cast" && row.inputs[0] == from && row.result == to;
  });
}

/// The rows come narrowest first, so the first that takes the types is the one that C++ would choose.
bool takes(const Op& row, const std::vector<Type>& types) {
  if (row.inputs.size() != types.size()) return false;
  const bool has_complex = std::ranges::any_of(types, is_complex);
  const bool is_exact = std::ranges::all_of(types, is_integral);
  return std::ranges::equal(types, row.inputs, [&](Type given, Type wanted) {
    if (wanted == Type::boolean) return !is_complex(given);
    if (wanted == Type::f32 && (has_complex || is_exact)) return has_complex && !is_complex(given);
    return given <= wanted;
  });
}

std::string literal(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (is_integral(node.type)) return fmt::format("static_cast<{}>({}ULL)", cuda_name(node.type), node.bits);
  const double value = *graph.value_of(id);
  const bool is_single = node.type == Type::f32;
  if (std::isfinite(value)) return fmt::format("{:a}{}", value, is_single ? "F" : "");
  return fmt::format("cast_bits<{}>({}{})", cuda_name(node.type), node.bits, is_single ? "U" : "ULL");
}

}  // namespace

NodeId Graph::intern(Node node) {
  node.hash = mixed(mixed(mixed(0, static_cast<std::uint64_t>(node.type)), node.leaf), node.bits);
  for (const char letter : node.operation != nullptr ? node.operation->name : "")
    node.hash = mixed(node.hash, letter);
  for (const NodeId input : node.inputs()) node.hash = mixed(node.hash, nodes_[input].hash);
  const auto [entry, is_new] = ids_.emplace(node, static_cast<NodeId>(nodes_.size()));
  if (is_new) nodes_.push_back(node);
  return entry->second;
}

NodeId Graph::leaf(int number, Type type, std::span<const NodeId> gathers) {
  Node node{.type = type, .leaf = number, .gathers = gathers.size()};
  for (std::size_t i = 0; i < gathers.size(); ++i) node.input_ids.at(i) = gathers[i];
  return intern(node);
}

NodeId Graph::read_as(NodeId value, Type type) {
  const Node node = nodes_.at(value);
  return node.is_leaf() ? leaf(node.leaf, type, node.inputs()) : cast(value, type);
}

NodeId Graph::constant(double value, Type type) {
  return cast(intern({.type = Type::f64, .bits = std::bit_cast<std::uint64_t>(value)}), type);
}

NodeId Graph::integer(std::int64_t value, Type type) {
  return cast(intern({.type = Type::i64, .bits = static_cast<std::uint64_t>(value)}), type);
}

NodeId Graph::cast(NodeId value, Type type) {
  const Type from = nodes_.at(value).type;
  if (from == type) return value;
  if (is_complex(from) == is_complex(type)) return make(cast_between(from, type), {value});
  if (is_complex(from))
    throw InputError("a complex number stands where a real one is needed; take abs() or real() of it");
  return apply("complex", {cast(value, real_type(type)), constant(0, real_type(type))});
}

NodeId Graph::apply(std::string_view name, std::vector<NodeId> inputs) {
  std::vector<Type> types;
  for (const NodeId input : inputs) types.push_back((*this)[input].type);
  // Each meaning has one row, so that it has one key.
  std::string row_name(name);
  if (name == ">" || name == ">=") {
    row_name[0] = '<';
    std::ranges::reverse(inputs);
    std::ranges::reverse(types);
  }
  const bool is_floating =
      !std::ranges::all_of(types, is_integral) && std::ranges::none_of(types, is_complex);
  if (is_floating && (name == "abs" || name == "min" || name == "max")) row_name.insert(0, "f");

  std::size_t arity = 0;
  for (const Op& row : operations()) {
    if (row.name != row_name || name == "cast") continue;
    if (arity != inputs.size() || arity == 0) arity = row.inputs.size();
    if (!takes(row, types)) continue;
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = cast(inputs[i], row.inputs[i]);
    return make(row, std::move(inputs));
  }
  if (arity == 0) throw InputError(fmt::format("there is no function '{}'", name));
  if (arity != inputs.size()) {
    throw InputError(
        fmt::format("'{}' takes {} argument{}, not {}", name, arity, arity == 1 ? "" : "s", inputs.size()));
  }
  throw InputError(
      fmt::format("'{}' takes {}", name,
                  std::ranges::any_of(types, is_complex) ? "no complex number there" : "integers there"));
}

NodeId Graph::make(const Op& operation, std::vector<NodeId> inputs) {
  Node node{.type = operation.result};
  if (!is_complex(node.type) &&
      std::ranges::all_of(inputs, [&](NodeId id) { return nodes_[id].is_constant(); })) {
    // As bytes, which the loop may read and write as any type.
    alignas(8) std::array<std::array<std::byte, 8>, kMaxInputs + 1> values = {};
    std::array<const void*, kMaxInputs> pointers = {};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      pointers.at(i) = std::memcpy(values.at(i).data(), &nodes_[inputs[i]].bits, 8);
    }
    operation.loop(values.back().data(), pointers.data(), 1);
    node.bits = std::bit_cast<std::uint64_t>(values.back());
    return intern(node);
  }
  // Constants go last, where the rules look for them.
  const auto order = [&](NodeId id) { return std::pair(nodes_[id].is_constant(), nodes_[id].hash); };
  if (operation.commutes) std::ranges::sort(inputs, {}, order);
  if (const std::optional<NodeId> simpler = simplified(operation, inputs)) return *simpler;
  node.operation = &operation;
  std::ranges::copy(inputs, node.input_ids.begin());
  return intern(node);
}

NodeId Graph::copy(const Graph& from, NodeId root, const std::function<NodeId(const Node&)>& replace) {
  std::map<NodeId, NodeId> copies;
  for (const NodeId id : from.needed_by({&root, 1})) {
    Node node = from[id];
    std::vector<NodeId> inputs;
    for (const NodeId input : node.inputs()) inputs.push_back(copies.at(input));
    if (node.operation != nullptr) {
      copies[id] = make(*node.operation, std::move(inputs));
    } else {
      std::ranges::copy(inputs, node.input_ids.begin());
      copies[id] = node.is_leaf() ? cast(replace(node), node.type) : intern(node);
    }
  }
  return copies.at(root);
}

std::vector<NodeId> Graph::needed_by(std::span<const NodeId> roots) const {
  std::vector<NodeId> order;
  std::vector<bool> is_listed(nodes_.size());
  std::vector<NodeId> waiting(roots.rbegin(), roots.rend());
  while (!waiting.empty()) {
    const NodeId id = waiting.back();
    const std::span<const NodeId> inputs = (*this)[id].inputs();
    const auto missing = std::ranges::find_if(inputs, [&](NodeId input) { return !is_listed[input]; });
    if (missing != inputs.end()) {
      waiting.push_back(*missing);
      continue;
    }
    if (!is_listed[id]) order.push_back(id);
    is_listed[id] = true;
    waiting.pop_back();
  }
  return order;
}

std::vector<int> Graph::leaves_of(NodeId root) const {
  std::vector<int> numbers;
  for (const NodeId id : needed_by({&root, 1})) {
    if (nodes_[id].is_leaf()) numbers.push_back(nodes_[id].leaf);
  }
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  return numbers;
}

std::optional<double> Graph::value_of(NodeId id) const {
  const Node& node = (*this)[id];
  if (!node.is_constant()) return std::nullopt;
  alignas(8) const auto bytes = std::bit_cast<std::array<std::byte, 8>>(node.bits);
  const void* input = bytes.data();
  double value = 0;
  cast_between(node.type, Type::f64).loop(&value, &input, 1);
  return value;
}

CudaSource cuda_source(const Graph& graph, std::span<const NodeId> roots,
                       const std::function<std::string(const Node&, std::span<const std::string>)>& spell) {
  CudaSource source;
  std::map<NodeId, std::string> names;
  for (const NodeId id : graph.needed_by(roots)) {
    const Node& node = graph[id];
    std::array<std::string, kMaxInputs> in;
    std::ranges::transform(node.inputs(), in.begin(), [&](NodeId input) { return names.at(input); });
    std::string value;
    if (node.operation != nullptr) {
      value = fmt::format(fmt::runtime(node.operation->cuda), in[0], in[1], in[2], in[3]);
    } else {
      value = node.is_leaf() ? spell(node, std::span(in).first(node.gathers)) : literal(graph, id);
    }
    const std::string name = fmt::format("_v{}", names.size());
    source.statements += fmt::format("const {} {} = {};\n", cuda_name(node.type), name, value);
    names[id] = name;
  }
  for (const NodeId root : roots) source.values.push_back(names.at(root));
  return source;
}

}  // namespace fftune::graph

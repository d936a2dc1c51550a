#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/operations.hpp"

namespace fftune::graph {

/// A node's inputs have smaller numbers than itself.
using NodeId = std::int32_t;

struct Node {
  /// Of all that it computes, and the same in every graph and process. Leaves count by number and type.
  std::uint64_t hash = 0;
  Type type = Type::f32;
  const Op* operation = nullptr;  ///< null for a leaf or a constant
  std::array<NodeId, kMaxInputs> input_ids = {};
  int leaf = -1;            ///< its number, if it is one
  std::uint64_t bits = 0;   ///< a constant's bytes; a complex one is `complex` of two constants
  std::size_t gathers = 0;  ///< the inputs of a leaf, which say where it reads

  bool is(std::string_view name) const { return operation != nullptr && operation->name == name; }
  bool is_leaf() const { return leaf >= 0; }
  bool is_constant() const { return operation == nullptr && leaf < 0; }
  std::span<const NodeId> inputs() const {
    return {input_ids.data(), operation == nullptr ? gathers : operation->inputs.size()};
  }
  auto operator<=>(const Node&) const = default;
};

/// Arithmetic on the values of one element. Nodes are simplified as they are made, in ways that keep NaNs and
/// infinities, and equal ones are one node. So `x * w` and `w * x * 1` have the same id.
class Graph {
 public:
  /// A value that comes from outside. Its number means something only to the graph's owner.
  NodeId leaf(int number, Type type, std::span<const NodeId> gathers = {});
  /// What that leaf reads, but as another type, so that nothing is rounded on the way. Any other node is
  /// cast.
  NodeId read_as(NodeId value, Type type);
  NodeId constant(double value, Type type);
  /// Wraps around if the type is too narrow.
  NodeId integer(std::int64_t value, Type type);
  /// Throws InputError from complex to real. A real number that an integer cannot hold saturates.
  NodeId cast(NodeId value, Type type);
  /// Converts the inputs as C++ would, except that a complex number keeps its precision beside a real one.
  /// Throws InputError for an unknown name, or inputs that it does not take.
  NodeId apply(std::string_view name, std::vector<NodeId> inputs);

  /// Builds a node of `from`, which may be this graph, again with `replace(leaf)` for each of its leaves.
  /// The inputs of that leaf are already the copies.
  NodeId copy(const Graph& from, NodeId root, const std::function<NodeId(const Node&)>& replace);

  /// Making a node invalidates the reference.
  const Node& operator[](NodeId id) const { return nodes_.at(id); }
  /// All that the roots need, each after its inputs, in an order that does not depend on how they were built.
  std::vector<NodeId> needed_by(std::span<const NodeId> roots) const;
  /// The numbers of the leaves among those, ascending.
  std::vector<int> leaves_of(NodeId root) const;
  /// Of a real constant.
  std::optional<double> value_of(NodeId id) const;

 private:
  NodeId intern(Node node);
  NodeId make(const Op& operation, std::vector<NodeId> inputs);
  std::optional<NodeId> simplified(const Op& operation, const std::vector<NodeId>& inputs);
  std::optional<NodeId> simplified_cast(NodeId value, Type type);

  std::vector<Node> nodes_;
  std::map<Node, NodeId> ids_;
};

struct CudaSource {
  std::string statements;           ///< they declare `_v0`, `_v1` and so on
  std::vector<std::string> values;  ///< the name of each root
};

/// For a function in the namespace fftune::kernels, after expression.cuh. `spell` gives an expression for a
/// leaf from the names of its inputs, which is evaluated once. Complex values are Complex<float> or
/// Complex<double>.
CudaSource cuda_source(const Graph& graph, std::span<const NodeId> roots,
                       const std::function<std::string(const Node&, std::span<const std::string>)>& spell);

}  // namespace fftune::graph

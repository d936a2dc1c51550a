// The rewrites of a new node. Each gives the same value as the node would, NaNs and signs of zeros included.

#include <cmath>

#include "graph/graph.hpp"

namespace fftune::graph {

std::optional<NodeId> Graph::simplified(const Op& operation, const std::vector<NodeId>& inputs) {
  const std::string_view name = operation.name;
  const Type type = operation.result;
  const NodeId a = inputs.front();
  const NodeId b = inputs.back();
  const Node first = nodes_[a];
  const Node last = nodes_[b];
  if (name == "cast") return simplified_cast(a, type);
  if (inputs.size() == 1) {
    if (operation.cuda == "{0}") return a;
    if (name == "imag" && !is_complex(first.type)) return integer(0, type);
    if (name == "norm" && !is_complex(first.type)) return apply("*", {a, a});
    const bool undoes = name == "-" || name == "conj" || name == "!";
    if (undoes && first.operation == &operation) return first.input_ids[0];
    if (first.is("complex") && (name == "real" || name == "imag"))
      return first.input_ids[name == "real" ? 0 : 1];
    if (first.is("conj") && (name == "real" || name == "norm" || name == "abs"))
      return apply(name, {first.input_ids[0]});
    return std::nullopt;
  }
  if (name == "?:" && (first.is_constant() || inputs[1] == b)) return first.bits != 0 ? inputs[1] : b;
  if (name == "complex" && first.is("real") && last.is("imag") && first.input_ids == last.input_ids) {
    return first.input_ids[0];
  }
  if (name == "*" && first.type < last.type) return apply("*", {b, a});

  const std::optional<double> value = value_of(b);
  if (!value) return std::nullopt;
  if ((name == "*" || name == "/") && value == 1) return a;
  if ((name == "-" || (name == "+" && is_integral(type))) && last.bits == 0) return a;
  if (name == "%" && value == 1) return integer(0, type);
  if (name == "pow" && value == 2) return apply("*", {a, a});
  int exponent = 0;
  if (name == "/" && !is_integral(type) && std::frexp(*value, &exponent) == 0.5 && std::abs(exponent) < 100) {
    return apply("*", {a, constant(1 / *value, last.type)});
  }
  return std::nullopt;
}

std::optional<NodeId> Graph::simplified_cast(NodeId value, Type type) {
  const auto widened_from = [&](NodeId id) -> std::optional<NodeId> {
    const Node& node = nodes_[id];
    if (!node.is("cast")) return std::nullopt;
    const Type from = nodes_[node.input_ids[0]].type;
    const bool is_exact = from == Type::boolean || from == Type::c64 ||
                          (from == Type::i32 && node.type == Type::i64) ||
                          (from == Type::f32 && node.type == Type::f64);
    return is_exact ? std::optional(node.input_ids[0]) : std::nullopt;
  };
  if (const std::optional<NodeId> narrow = widened_from(value)) return cast(*narrow, type);

  // One operation on floats gives the same in double precision, once rounded. So `x * 0.5` is `x * 0.5f`.
  const Node node = nodes_[value];
  if (type != Type::f32 || node.type != Type::f64) return std::nullopt;
  if (!node.is("+") && !node.is("-") && !node.is("*") && !node.is("/")) return std::nullopt;
  std::vector<NodeId> singles;
  for (const NodeId input : node.inputs()) {
    if (!widened_from(input) && !nodes_[input].is_constant()) return std::nullopt;
    singles.push_back(cast(input, type));
    if (cast(singles.back(), Type::f64) != input) return std::nullopt;
  }
  return apply(node.operation->name, singles);
}

}  // namespace fftune::graph

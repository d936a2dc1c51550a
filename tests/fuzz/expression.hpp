#pragma once

#include <cmath>
#include <complex>

#include "fuzz.hpp"
#include "graph/evaluator.hpp"
#include "problem/expression.hpp"

namespace fftune::fuzz {

/// False if the text is refused. Otherwise it must give one value, whether its names are constants, which the
/// graph folds, or leaves, around which the graph is simplified.
inline bool try_expression(std::string_view text) {
  using graph::NodeId;
  using graph::Type;
  const auto value_with = [&](bool constants) {
    graph::Graph graph;
    const auto named = [&](int number, Type type) {
      return constants ? graph.constant(number - 2, type) : graph.cast(graph.leaf(number, Type::f32), type);
    };
    const NodeId root = detail::parse_expression(
        graph, text, "load", Type::c64, [&](std::string_view name, auto&&...) -> std::optional<NodeId> {
          if (name == "x") return named(5, Type::f32);
          if (name == "b" || name == "i0") return named(name == "b" ? 1 : 2, Type::i64);
          if (name == "z") return graph.apply("complex", {named(0, Type::f32), named(9, Type::f32)});
          return std::nullopt;
        });
    const auto source =
        cuda_source(graph, {&root, 1}, [](const graph::Node&, auto /*gathers*/) { return "leaf"; });
    require(source.statements.find(source.values.at(0) + " = ") != std::string::npos,
            "the source defines the value");
    graph::Evaluator evaluator(graph, root);
    for (const auto& leaf : evaluator.leaves())
      *static_cast<float*>(leaf.room) = static_cast<float>(leaf.number - 2);
    return *static_cast<const std::complex<float>*>(evaluator.run(1));
  };
  const auto folded = unless_refused([&] { return value_with(true); });
  if (!folded) return false;
  const std::complex<float> computed = value_with(false);
  const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  require(same(folded->real(), computed.real()) && same(folded->imag(), computed.imag()),
          "simplifying keeps the value");
  return true;
}

}  // namespace fftune::fuzz

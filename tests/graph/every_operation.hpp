#pragma once

#include <cmath>
#include <sstream>
#include <string>
#include <vector>

#include "device/jit.hpp"
#include "fft/kernels/lower/kernel_files.hpp"
#include "graph/graph.hpp"

namespace fftune::test {

/// Each row of the table on a few numbers. Leaf k is a double, and every root is a complex double.
struct EveryOperation {
  static constexpr int kLeaves = 4;

  EveryOperation() {
    using graph::Type;
    for (const graph::Op& row : graph::operations()) {
      std::vector<graph::NodeId> inputs;
      for (const Type type : row.inputs) {
        const auto first = static_cast<int>(inputs.size());
        graph::NodeId value = graph.leaf(first, Type::f64);
        if (is_integral(type)) value = graph.cast(value, Type::i64);
        if (is_complex(type))
          value = graph.apply("complex", {value, graph.leaf(kLeaves - 1 - first, Type::f64)});
        inputs.push_back(graph.cast(value, type));
      }
      const graph::NodeId value =
          row.name == "cast" ? graph.cast(inputs[0], row.result) : graph.apply(row.name, inputs);
      roots.push_back(graph.cast(value, Type::c128));
    }
    for (const double special : {-0.1, HUGE_VAL})
      roots.push_back(graph.cast(graph.constant(special, Type::f32), Type::c128));
    roots.push_back(graph.cast(
        graph.apply("*", {graph.cast(graph.leaf(0, Type::f64), Type::i32), graph.integer(-7, Type::i32)}),
        Type::c128));
  }

  /// Each thread of the kernel `every` reads its leaves, and writes its roots.
  std::string cubin(int compute_capability) const {
    const graph::CudaSource source = cuda_source(graph, roots, [](const graph::Node& leaf, auto /*gathers*/) {
      return "in[" + std::to_string(leaf.leaf) + "]";
    });
    std::stringstream text;
    text << "#include \"expression.cuh\"\nnamespace fftune::kernels {\n"
         << "extern \"C\" __global__ void every(const double* in, Complex<double>* out) {\n"
         << "in += threadIdx.x * " << kLeaves << ";\nout += threadIdx.x * " << roots.size() << ";\n"
         << source.statements;
    for (const std::string& value : source.values) text << "*out++ = " << value << ";\n";
    text << "}\n}\n";
    return detail::compile({text.str(), passes::kernel_files(), compute_capability}, false);
  }

  graph::Graph graph;
  std::vector<graph::NodeId> roots;
};

}  // namespace fftune::test

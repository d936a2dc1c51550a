#include "problem/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fftune/error.hpp"
#include "graph/layout.hpp"
#include "graph/writes.hpp"
#include "problem/scope.hpp"
#include "problem/spelling.hpp"
#include "problem/text.hpp"

namespace fftune::detail {
namespace {

bool gives_index(const OutputDraft& output) { return output.reduce >= Reduce::argmax; }
/// A minimum is the maximum of the opposites.
bool negates(const OutputDraft& output) {
  return output.reduce == Reduce::min || output.reduce == Reduce::argmin;
}

Combiner combiner_of(const OutputDraft& output) {
  if (gives_index(output)) return Combiner::argmax;
  return output.reduce <= Reduce::sum ? Combiner::sum : Combiner::max;
}

void validate_output(const OutputDraft& output, const Description& problem) {
  const bool reduces = output.reduce != Reduce::none;
  const bool is_placed = !output.shape.empty();
  if (is_placed != (output.at != nullptr)) throw InputError("oshape= and an at expression need each other");
  if (int{reduces} + int{is_placed} + int{!output.matrix.empty()} > 1)
    throw InputError(
        "an output takes only one of reduce=, oshape= and matrix=; at already adds up what meets");
  if (!reduces && (!output.over.empty() || output.run != 1))
    throw InputError("over= needs reduce=, as in reduce=sum over=0");
  if (!output.over.empty() && output.run != 1)
    throw InputError("reduce= takes the members of a run or over=, but not both");
  const std::int64_t members = member_count(problem.fft());
  if (output.run < 1)
    throw InputError(fmt::format("reduce= needs whole runs of at least 1 member, not {}", output.run));
  if (members % output.run != 0)
    throw InputError(
        fmt::format("reduce= needs whole runs, but the number of members, {}, is no multiple of {}", members,
                    output.run));
  if (gives_index(output) && (output.after || output.storage))
    throw InputError("argmax and argmin give an i64, and take no otype= and no after expression");
  if (is_real_output(problem)) return;
  if (output.reduce > Reduce::sum && !output.is_real) {
    throw InputError(
        "complex numbers have no order, so reduce= needs the word real_output, and a store expression that "
        "gives a real number, such as abs(x)");
  }
  if (output.is_real && !output.store && (!output.after || output.reduce > Reduce::sum))
    throw InputError("real_output needs a store expression that gives a real number, such as norm(x)");
}

/// Whole axes are runs if no others lie between their members.
void drop_axes(const OutputDraft& output, const Problem& fft, Write& write, Tensor& tensor) {
  const std::vector<std::int64_t> elements = tensor.shape;
  const auto rank = std::ssize(fft.shape);
  std::vector<bool> is_dropped(elements.size());
  for (const std::int64_t axis : output.over) {
    if (axis < -rank || axis >= rank || is_dropped[(axis + rank) % rank + 1])
      throw InputError(
          fmt::format("over={} must name axes of the shape, each once", join_integers(output.over, ',')));
    is_dropped[(axis + rank) % rank + 1] = true;
  }
  bool is_inner = true;
  for (auto d = static_cast<int>(rank); d > 0; --d) {
    if (elements[d] == 1) continue;
    if (!is_dropped[d]) {
      is_inner = is_inner && is_transformed(fft, d);
      continue;
    }
    tensor.is_mapped = tensor.is_mapped || !is_inner || is_transformed(fft, d);
    tensor.shape[d] = 1;
    write.run *= elements[d];
  }
  if (!tensor.is_mapped) return;
  write.run = 1;
  for (int d = 0; d <= rank; ++d)
    write.place.push_back(tensor.shape[d] == elements[d] ? Coordinate::of(d) : Coordinate());
}

int matrix_of(const Draft& draft, const OutputDraft& output) {
  const int number = matrix_among(draft.arrays, output.matrix);
  if (number >= 0 || output.matrix.empty()) return number;
  if (std::ranges::count(draft.scalars, output.matrix, &Scalar::name) != 0)
    throw InputError("matrix= needs an array of two axes, but " + in_quotes(output.matrix) +
                     " is one number");
  throw InputError("matrix= names the array " + in_quotes(output.matrix) + ", which is missing");
}

void add_matrix(const Draft& draft, const OutputDraft& output, const Problem& fft, Write& write,
                Tensor& tensor) {
  const int number = matrix_of(draft, output);
  const Draft::Array& matrix = draft.arrays[number];
  std::int64_t& line = tensor.shape[axes_of(fft).back() + 1];
  if (matrix.type.complex || matrix.type.storage > Storage::f64) {
    throw InputError(fmt::format("the matrix {} must hold real floating-point numbers, but its type is {}",
                                 in_quotes(matrix.name), word_for(matrix.type)));
  }
  if (matrix.shape.size() != 2 || matrix.shape[0] != line) {
    throw InputError(fmt::format(
        "the matrix {} must have the shape {}xN: a row for each element of a line; its shape is {}",
        in_quotes(matrix.name), line, matrix.shape.empty() ? "()" : join_integers(matrix.shape, 'x')));
  }
  if (matrix.shape[1] >
      kMaxElements / member_count(fft) / (transform_size(fft) / transformed_shape(fft).back()))
    throw InputError("matrix= gives more than 2^44 elements");
  line = matrix.shape[1];
  tensor.is_mapped = true;
  write.matrix = Description::kFirstOperand + number;
}

/// The real part of a number whose other part is plainly zero.
NodeId narrowed(const graph::Graph& graph, NodeId value) {
  const graph::Node& node = graph[value];
  return node.is("complex") && graph.value_of(node.inputs()[1]) == 0.0 ? node.inputs()[0] : value;
}

}  // namespace

int matrix_among(const std::vector<Draft::Array>& arrays, std::string_view name) {
  const auto found = std::ranges::find(arrays, name, &Draft::Array::name);
  return found == arrays.end() ? -1 : static_cast<int>(found - arrays.begin());
}

void require_matrices(const Draft& draft) {
  matrix_of(draft, draft.out);
  for (const OutputDraft& output : draft.more_outputs)
    blaming_output(output.name, [&] { matrix_of(draft, output); });
}

void blaming_output(std::string_view name, const std::function<void()>& work) try {
  work();
} catch (const InputError& error) {
  throw InputError("in the output " + in_quotes(name) + ": " + error.what());
}

void add_output(const Draft& draft, const OutputDraft& output, Description& problem) {
  const std::size_t number = problem.writes.size();
  MappedEnd end = end_from(problem, Side::output, output);
  Tensor tensor = tensor_for(problem, Side::output, output, end.elements, draft.hidden_axes);
  validate_output(output, problem);
  const NodeId result = problem.read({Read::Of::result, static_cast<int>(problem.stages.size()) - 1});
  const graph::Type given = problem.graph[result].type;
  const graph::Type stored = output.is_real ? real_type(given) : given;
  tensor.type.complex = is_complex(stored);
  if (gives_index(output)) tensor.type.storage = Storage::i64;

  Write write{result, std::move(end.map), combiner_of(output), output.run};
  // A sum may stay complex until after it is taken.
  const bool stays = output.after && write.how == Combiner::sum;
  write.value =
      Scope(draft, problem, Hook::store, result, end.elements).value_of(output.store, stays ? given : stored);
  if (stays && output.is_real) write.value = narrowed(problem.graph, write.value);
  if (output.at) Scope(draft, problem, Hook::at, result, end.elements).place(output, tensor, write);
  if (!output.over.empty()) drop_axes(output, problem.fft(), write, tensor);
  if (!output.matrix.empty()) add_matrix(draft, output, problem.fft(), write, tensor);
  const bool combines = write.run > 1 || tensor.is_mapped || gives_index(output);
  if (!combines) write.how = Combiner::none;

  NodeId x = write.value;
  if (combines) x = problem.graph.leaf(Read{Read::Of::combined}.leaf(), problem.graph[x].type);
  if (combines && negates(output)) {
    write.value = problem.graph.apply("-", {write.value});
    if (!gives_index(output)) write.after = x = problem.graph.apply("-", {x});
  }
  problem.writes.push_back(std::move(write));
  if (number == 0) {
    problem.output() = std::move(tensor);
    problem.said.shift_out = end.is_shifted;
  } else {
    tensor.name = output.name;
    tensor.at = Location::device;
    tensor.strides = all_strides(output.strides, output, tensor);
    problem.more_outputs.push_back(std::move(tensor));
  }
  if (!output.after) return;
  lay_out(problem);  // for the output's shape
  const NodeId after =
      Scope(draft, problem, Hook::after, x, problem.output(number).shape).value_of(output.after, stored);
  Write& added = problem.writes.back();
  if (!combines) added.value = after;
  if (combines)
    added.after = Read::at(std::max(problem.graph[after].leaf, 0)).of == Read::Of::combined
                      ? std::nullopt
                      : std::optional(after);
}

OutputDraft output_of(const Description& problem) {
  const Write& write = problem.write();
  OutputDraft output{end_of(problem, Side::output)};
  output.is_real = !problem.output().type.complex && !is_real_output(problem);
  const WriteForm form = form_of(problem, 0);
  if (form == WriteForm::reduces) {
    for (const int dim : dropped_dims(problem, write)) output.over.push_back(dim - 1);
    if (!output.over.empty()) output.shape.clear();
  }
  if (form != WriteForm::runs && output.over.empty()) return output;
  output.reduce = write.how == Combiner::sum ? Reduce::sum : Reduce::max;
  if (write.how == Combiner::argmax) output.reduce = Reduce::argmax;
  output.run = write.run;
  return output;
}

}  // namespace fftune::detail

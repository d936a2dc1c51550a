#include "problem/draft.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "fftune/error.hpp"
#include "graph/key.hpp"
#include "graph/layout.hpp"
#include "problem/ends.hpp"
#include "problem/spelling.hpp"
#include "problem/text.hpp"

namespace fftune::detail {
namespace {

void validate_name(const std::string& name, std::set<std::string>& taken) {
  const auto is_letter = [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_'); };
  if (name.empty() || !std::ranges::all_of(name, is_letter) || std::isalpha(name.front()) == 0) {
    throw InputError(in_quotes(name) + " is no name: it needs a letter, then letters, digits or underscores");
  }
  const bool is_index = name.size() == 2 && name[0] == 'i' && std::isdigit(name[1]) != 0;
  if (name == "x" || name == "b" || is_index) {
    throw InputError("the name " + in_quotes(name) + " is taken: expressions see x, b and i0 to i7");
  }
  if (!taken.insert(name).second) throw InputError("the name " + in_quotes(name) + " is declared twice");
}

void validate_broadcast(const Draft::Array& array, const std::vector<std::int64_t>& target, Hook hook) {
  for (std::size_t back = 1; back <= array.shape.size(); ++back) {
    const std::int64_t length = array.shape[array.shape.size() - back];
    if (length == 1 || (back <= target.size() && length == target[target.size() - back])) continue;
    throw InputError("the array " + in_quotes(array.name) + " of shape " + join_integers(array.shape, 'x') +
                     " does not broadcast to " + join_integers(target, 'x') +
                     ", the batch and shape that the " + std::string(word_for(hook)) + " expression sees");
  }
}

void add_operands(const Draft& draft, Description& problem) {
  validate_operands(draft);
  problem.scalars = draft.scalars;
  problem.tensors.resize(Description::kFirstOperand);
  for (const Draft::Array& array : draft.arrays) {
    std::vector<std::int64_t> shape(problem.input().shape.size(), 1);
    std::copy_n(array.shape.rbegin(), std::min(shape.size(), array.shape.size()), shape.rbegin());
    problem.tensors.push_back(operand(array.name, array.type, shape));
  }
}

/// Gives what the spectrum expression sees as x.
NodeId add_filters(const Draft& draft, Description& problem) {
  const Problem& fft = problem.fft();
  if (draft.filters < 1 || draft.filters > kMaxElements / transform_size(fft)) {
    throw InputError("filters=" + std::to_string(draft.filters) +
                     " is out of range: there is at least 1, and they hold at most 2^44 elements");
  }
  if (draft.filter == FilterForm::unsaid && draft.filters == 1 && draft.at(Hook::spectrum))
    return problem.read({Read::Of::result, 0});
  if (draft.filter == FilterForm::spectrum || draft.filter == FilterForm::real_spectrum)
    return add_filter(problem, draft.filters, draft.filter == FilterForm::spectrum, {});
  return add_filter(problem, draft.filters, true, sizes_within(draft.taps, transformed_shape(fft), "filter"));
}

void add_reduction(const Draft& draft, Description& problem) {
  const std::int64_t members = member_count(problem.fft());
  if (draft.run < 1 || members % draft.run != 0) {
    throw InputError("reduce= needs whole runs, but " + std::to_string(members) +
                     " members make no runs of " + std::to_string(draft.run));
  }
  if (draft.reduce == Combiner::max && problem.output().type.complex) {
    throw InputError("reduce=max needs a real output; add real_output and a store expression such as abs(x)");
  }
  problem.writes.front().how = draft.reduce;
  problem.writes.front().run = draft.run;
}

/// What an expression's arrays broadcast to, and its indices count in.
std::vector<std::int64_t> shape_at(const Description& problem, Hook hook) {
  std::vector<std::int64_t> shape = lengths_of(problem.fft());
  if (hook == Hook::spectrum) shape[halved_dim(problem.fft())] = spectrum_shape(problem.fft()).back();
  for (const int axis : hook == Hook::spectrum ? std::vector<int>() : axes_of(problem.fft()))
    shape[axis + 1] = (hook == Hook::load ? problem.input() : problem.output()).shape[axis + 1];
  return shape;
}

/// Replaces `x` by the value of the hook's expression.
void apply(const Draft& draft, Hook hook, Description& problem, NodeId& x) {
  if (!draft.at(hook)) return;
  const auto value_named = [&](std::string_view name) -> std::optional<NodeId> {
    if (name == "x") return x;
    if (name == "b") return problem.read({Read::Of::member});
    for (int axis = 0; axis < std::ssize(problem.fft().shape); ++axis) {
      if (name == "i" + std::to_string(axis)) return problem.read({Read::Of::index, axis + 1});
    }
    for (int i = 0; i < std::ssize(draft.scalars); ++i) {
      if (name == draft.scalars[i].name) return problem.read({Read::Of::scalar, i});
    }
    for (int i = 0; i < std::ssize(draft.arrays); ++i) {
      if (name != draft.arrays[i].name) continue;
      validate_broadcast(draft.arrays[i], shape_at(problem, hook), hook);
      return problem.read({Read::Of::tensor, Description::kFirstOperand + i});
    }
    return std::nullopt;
  };
  const graph::Type given = problem.graph[x].type;
  const graph::Type result = hook == Hook::store && !problem.output().type.complex ? real_type(given) : given;
  x = problem.graph.cast(draft.at(hook)(problem.graph, result, value_named), result);
}

}  // namespace

Expression expression_from(std::string_view text, Hook hook) {
  check_expression(text, word_for(hook));
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return {};
  return [own = std::string(text), hook](graph::Graph& graph, graph::Type result, const Names& names) {
    return parse_expression(graph, own, word_for(hook), result, names);
  };
}

Description describe(const Draft& draft) {
  Problem packed = draft.problem;
  packed.inplace = false;
  packed.istrides = packed.ostrides = {};
  Description problem(packed);
  shape_end(problem, Side::input, draft.in);
  shape_end(problem, Side::output, draft.out);
  if (draft.real_output && problem.output().type.complex) {
    if (!draft.at(Hook::store))
      throw InputError("real_output needs a store expression that gives a real number, such as norm(x)");
    problem.tensors[Description::kOutput].type.complex = false;
  }
  add_operands(draft, problem);
  if (convolves(problem)) {
    problem.stages.back().input = add_filters(draft, problem);
  } else if (draft.filter != FilterForm::unsaid || draft.filters != 1) {
    throw InputError("filter= and filters= are for conv and corr");
  } else if (draft.at(Hook::spectrum)) {
    throw InputError("a spectrum expression is for conv and corr; use load or store with a transform");
  }
  add_reduction(draft, problem);
  apply(draft, Hook::load, problem, problem.stages.front().input);
  apply(draft, Hook::spectrum, problem, problem.stages.back().input);
  apply(draft, Hook::store, problem, problem.writes.front().value);
  order_operands(problem);
  problem.inplace = draft.problem.inplace;
  lay_out(problem, draft.problem.istrides, draft.problem.ostrides);
  return problem;
}

Description outline(const Draft& draft) {
  Draft plain = draft;
  const bool has_spectrum = draft.at(Hook::spectrum) && convolves(draft.problem);
  plain.expressions = {Expression(), expression_from(has_spectrum ? "x" : "", Hook::spectrum),
                       expression_from(draft.real_output ? "real(x)" : "", Hook::store)};
  return describe(plain);
}

void validate_operands(const Draft& draft) {
  if (draft.arrays.size() > kMaxOperands || draft.scalars.size() > kMaxOperands) {
    throw InputError("a pipeline has at most 8 arrays and 8 scalars");
  }
  std::set<std::string> taken;
  for (const Scalar& scalar : draft.scalars) validate_name(scalar.name, taken);
  for (const Draft::Array& array : draft.arrays) {
    validate_name(array.name, taken);
    std::int64_t room = kMaxElements;
    for (const std::int64_t length : array.shape) {
      if (length < 1 || length > room) {
        throw InputError("the array " + in_quotes(array.name) + " of shape " +
                         join_integers(array.shape, 'x') +
                         " needs sizes of at least 1, and at most 2^44 elements");
      }
      room /= length;
    }
  }
}

Draft draft_of(const Description& problem) {
  Draft draft{.problem = problem_of(problem),
              .in = end_of(problem, Side::input),
              .out = end_of(problem, Side::output),
              .real_output = !problem.output().type.complex && !is_real_output(problem),
              .reduce = problem.write().how,
              .run = problem.write().run};
  const Tensor* filter = problem.filter();
  if (filter == nullptr) return draft;
  draft.filters = filter->shape[kBatchDim];
  if (filter->taps != transformed_shape(problem.fft())) draft.taps = filter->taps;
  if (!has_signal_filter(problem)) {
    draft.filter = filter->type.complex ? FilterForm::spectrum : FilterForm::real_spectrum;
  } else if (!draft.taps.empty() || (computes_between(problem) && draft.filters == 1)) {
    draft.filter = FilterForm::signal;
  }
  return draft;
}

}  // namespace fftune::detail

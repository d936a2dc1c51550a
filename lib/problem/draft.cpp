#include "problem/draft.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "fftune/error.hpp"
#include "graph/key.hpp"
#include "graph/layout.hpp"
#include "problem/outputs.hpp"
#include "problem/scope.hpp"
#include "problem/spelling.hpp"
#include "problem/text.hpp"

namespace fftune::detail {
namespace {

void take_name(const std::string& name, std::set<std::string>& taken) {
  if (!taken.insert(name).second) throw InputError("the name " + in_quotes(name) + " is declared twice");
}

void validate_name(const std::string& name, std::set<std::string>& taken) {
  const auto is_letter = [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_'); };
  if (name.empty() || !std::ranges::all_of(name, is_letter) || std::isalpha(name.front()) == 0) {
    throw InputError(in_quotes(name) + " is no name: it needs a letter, then letters, digits or underscores");
  }
  const bool is_index = name.size() == 2 && name[0] == 'i' && std::isdigit(name[1]) != 0;
  if (name == "x" || name == "b" || is_index) {
    throw InputError("the name " + in_quotes(name) + " is taken: expressions see x, b and i0 to i7");
  }
  take_name(name, taken);
}

void add_operands(const Draft& draft, Description& problem) {
  validate_operands(draft);
  problem.scalars = draft.scalars;
  problem.tensors.resize(Description::kFirstOperand);
  for (const Draft::Array& array : draft.arrays) {
    // It has the problem's dimensions, and any more that it needs.
    const auto own =
        array.shape.end() - std::ranges::find_if(array.shape, [](std::int64_t length) { return length > 1; });
    std::vector<std::int64_t> shape(std::max(own, std::ssize(problem.input().shape)), 1);
    std::copy_n(array.shape.rbegin(), own, shape.rbegin());
    Tensor& tensor = problem.tensors.emplace_back(operand(array.name, array.type, shape));
    for (int back = 1; back <= own && !array.strides.empty(); ++back) {
      if (shape.end()[-back] > 1) tensor.strides.end()[-back] = array.strides.end()[-back];
    }
  }
}

/// Gives what the spectrum expression sees as x.
NodeId add_filters(const Draft& draft, Description& problem) {
  const Problem& fft = problem.fft();
  if (draft.filters < 1 || draft.filters > kMaxElements / transform_size(fft)) {
    throw InputError("filters=" + std::to_string(draft.filters) +
                     " is out of range: there is at least 1, and they hold at most 2^44 elements");
  }
  if (draft.filter == FilterForm::unsaid && draft.filters == 1 && draft.spectrum)
    return problem.read({Read::Of::result, 0});
  if (draft.filter == FilterForm::spectrum || draft.filter == FilterForm::real_spectrum)
    return add_filter(problem, draft.filters, draft.filter == FilterForm::spectrum, {});
  return add_filter(problem, draft.filters, true, sizes_within(draft.taps, transformed_shape(fft), "filter"));
}

void add_input(const Draft& draft, const EndDraft& said, Description& problem) {
  if (draft.real_input && draft.complex_input) throw InputError("real_input contradicts complex_input");
  MappedEnd end = end_from(problem, Side::input, said);
  Tensor& input = problem.tensors[Description::kInput] =
      tensor_for(problem, Side::input, said, end.elements, draft.hidden_axes);
  input.type.complex = draft.complex_input || (input.type.complex && !draft.real_input);
  problem.said.shift_in = end.is_shifted;
  Stage& stage = problem.stages.front();
  stage.map = std::move(end.map);
  const graph::Type type = problem.graph[stage.input].type;
  if (!draft.load && input.is_mapped)
    throw InputError("ishape= needs a load expression with subscripts, such as x[256*i0 + i1]");
  if (!draft.load && input.type.complex && !is_complex(type))
    throw InputError("complex_input needs a load expression that gives a real number, such as real(x)");
  const NodeId x = problem.read({Read::Of::tensor, Description::kInput});
  stage.input = Scope(draft, problem, Hook::load, x, end.elements).value_of(draft.load, type);
}

void add_spectrum(const Draft& draft, Description& problem) {
  if (convolves(problem)) {
    Stage& stage = problem.stages.back();
    const NodeId x = add_filters(draft, problem);
    stage.input = Scope(draft, problem, Hook::spectrum, x, elements_of(problem, stage))
                      .value_of(draft.spectrum, problem.graph[x].type);
  } else if (draft.filter != FilterForm::unsaid || draft.filters != 1) {
    throw InputError("filter= and filters= are for conv and corr");
  } else if (draft.spectrum) {
    throw InputError("a spectrum expression is for conv and corr; use load or store with a transform");
  }
}

bool is_blank(std::string_view text, Hook hook) {
  check_expression(text, word_for(hook));
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

}  // namespace

Expression expression_from(std::string_view text, Hook hook) {
  if (is_blank(text, hook)) return {};
  return [own = std::string(text), hook](graph::Graph& graph, graph::Type result, const Names& names) {
    return parse_expression(graph, own, word_for(hook), result, names);
  };
}

PlaceExpression place_from(std::string_view text) {
  if (is_blank(text, Hook::at)) return {};
  return [own = std::string(text)](graph::Graph& graph, graph::Type real, const Names& names) {
    return parse_subscripts(graph, own, word_for(Hook::at), real, names);
  };
}

Description describe(const Draft& draft) {
  Problem packed = draft.problem;
  packed.inplace = false;
  packed.istrides = packed.ostrides = {};
  Description problem(packed);
  add_operands(draft, problem);
  // pad= is for the output's subscripts where the input has nothing to pad.
  EndDraft in = draft.in;
  OutputDraft out = draft.out;
  if (in.sizes.empty() && in.shape.empty() && !out.shape.empty()) out.pad = std::exchange(in.pad, Pad::zero);
  add_input(draft, in, problem);
  add_spectrum(draft, problem);
  problem.writes.clear();
  add_output(draft, out, problem);
  for (const OutputDraft& output : draft.more_outputs)
    blaming_output(output.name, [&] { add_output(draft, output, problem); });
  order_operands(problem);
  problem.inplace = draft.problem.inplace;
  problem.deterministic = draft.deterministic;
  lay_out(problem, all_strides(draft.problem.istrides, in, problem.input()),
          all_strides(draft.problem.ostrides, out, problem.output()));
  return problem;
}

Description outline(const Draft& draft) {
  Draft plain = draft;
  plain.load = expression_from(draft.in.shape.empty() && !draft.complex_input ? "" : "0", Hook::load);
  plain.spectrum = expression_from(draft.spectrum && convolves(draft.problem) ? "x" : "", Hook::spectrum);
  const auto strip = [&](OutputDraft& output) {
    output.store = expression_from(output.is_real ? "real(x)" : "", Hook::store);
    output.after = {};
    const auto origin = [count = output.shape.size()](auto&&...) { return std::vector<Subscript>(count); };
    output.at = output.shape.empty() ? PlaceExpression() : origin;
    if (matrix_among(draft.arrays, output.matrix) < 0) output.matrix.clear();
  };
  strip(plain.out);
  std::ranges::for_each(plain.more_outputs, strip);
  return describe(plain);
}

void validate_operands(const Draft& draft) {
  if (draft.arrays.size() > kMaxOperands || draft.scalars.size() > kMaxOperands) {
    throw InputError("a pipeline has at most 8 arrays and 8 scalars");
  }
  std::set<std::string> taken;
  if (draft.more_outputs.size() >= kMaxWrites) throw InputError("a pipeline has at most 8 outputs");
  // No expression names an output, so any text will do.
  for (const OutputDraft& output : draft.more_outputs) {
    if (output.name.empty()) throw InputError("a further output needs a name");
    take_name(output.name, taken);
  }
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
    const auto fits = [](std::int64_t stride, std::int64_t length) {
      return length == 1 || (stride >= 0 && stride <= kMaxElements / length);
    };
    if (!array.strides.empty() && !std::ranges::equal(array.strides, array.shape, fits))
      throw InputError("the array " + in_quotes(array.name) +
                       " needs a stride of at least 0 for each axis, within 2^44 elements");
  }
}

Draft draft_of(const Description& problem) {
  const bool is_real = is_real_input(problem.fft());
  Draft draft{.problem = problem_of(problem),
              .in = end_of(problem, Side::input),
              .out = output_of(problem),
              .real_input = !problem.input().type.complex && !is_real,
              .complex_input = problem.input().type.complex && is_real,
              .deterministic = problem.deterministic};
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

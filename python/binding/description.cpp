// Between Python's Draft and the library's.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <tuple>
#include <unordered_map>

#include "bindings.hpp"
#include "fftune/error.hpp"
#include "graph/layout.hpp"
#include "problem/outputs.hpp"
#include "problem/text.hpp"

namespace fftune::python {
namespace {

using detail::Draft;
using detail::Hook;
using detail::Storage;
using graph::NodeId;

/// Python has a name for the first too, which is no word of a problem.
auto starting_with(std::string_view first, auto words) {
  words[0] = first;
  return words;
}
auto names_of(Kind) { return detail::kKindWords; }
auto names_of(Operation) { return starting_with("transform", detail::kOperationWords); }
auto names_of(Precision) { return detail::kPrecisionWords; }
auto names_of(Direction) { return detail::kDirectionWords; }
auto names_of(Norm) { return detail::kNormWords; }
auto names_of(detail::FilterForm) { return starting_with("unsaid", detail::kFilterWords); }
auto names_of(detail::Reduce) { return starting_with("none", detail::kReduceWords); }
auto names_of(detail::Pad) { return detail::kPadWords; }
auto names_of(graph::Type) {
  return std::to_array<std::string_view>({"bool", "i32", "u32", "i64", "u64", "f32", "f64", "c64", "c128"});
}

template <class Value>
Value from_python(nb::handle given) {
  if constexpr (std::is_enum_v<Value>) {
    const auto all = names_of(Value{});
    const auto found = std::ranges::find(all, nb::cast<std::string>(given));
    if (found == all.end()) throw InputError(std::string("a draft cannot hold ") + nb::repr(given).c_str());
    return static_cast<Value>(found - all.begin());
  } else if constexpr (std::is_same_v<Value, std::optional<Storage>>) {
    if (given.is_none()) return std::nullopt;
    return detail::parse_array_type(nb::cast<std::string>(given)).storage;
  } else if constexpr (std::is_same_v<Value, detail::AxisMap>) {
    Value segments;
    for (const auto& [first, end, start, step] :
         nb::cast<std::vector<std::tuple<long long, long long, long long, int>>>(given))
      segments.push_back({first, end, start, step});
    return segments;
  } else {
    return nb::cast<Value>(given);
  }
}

template <class Value>
nb::object to_python(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return nb::cast(names_of(value).at(static_cast<std::size_t>(value)));
  } else if constexpr (std::is_same_v<Value, std::optional<Storage>>) {
    return value ? nb::cast(word_for(detail::ElementType{*value})) : nb::none();
  } else if constexpr (std::is_same_v<Value, std::vector<int>> ||
                       std::is_same_v<Value, std::vector<std::int64_t>>) {
    return nb::tuple(nb::cast(value));
  } else {
    return nb::cast(value);
  }
}

/// Those that a Draft has for its first output, and an Output for another, but for strides and expressions.
void each_output_field(auto& output, const auto& visit) {
  visit("to_sizes", output.sizes);
  visit("to_offsets", output.offsets);
  visit("shift_out", output.shift);
  visit("oroll", output.rolls);
  visit("oshape", output.shape);
  visit("otype", output.storage);
  visit("real_output", output.is_real);
  visit("reduce", output.reduce);
  visit("run", output.run);
  visit("over", output.over);
  visit("matrix", output.matrix);
}

/// All that the words of a further output can say. The first output's strides are the problem's.
void each_further_field(auto& output, const auto& visit) {
  each_output_field(output, visit);
  visit("ostrides", output.strides);
}

/// All that words can say.
void each_field(auto& draft, const auto& visit) {
  visit("shape", draft.problem.shape);
  visit("axes", draft.problem.axes);
  visit("batch", draft.problem.batch);
  visit("istrides", draft.problem.istrides);
  visit("ostrides", draft.problem.ostrides);
  visit("kind", draft.problem.kind);
  visit("operation", draft.problem.operation);
  visit("precision", draft.problem.precision);
  visit("direction", draft.problem.direction);
  visit("norm", draft.problem.norm);
  visit("inplace", draft.problem.inplace);
  visit("overwrite", draft.problem.overwrite);
  visit("from_sizes", draft.in.sizes);
  visit("from_offsets", draft.in.offsets);
  visit("pad", draft.in.pad);
  visit("iroll", draft.in.rolls);
  visit("ishape", draft.in.shape);
  visit("real_input", draft.real_input);
  visit("complex_input", draft.complex_input);
  visit("deterministic", draft.deterministic);
  visit("shift_in", draft.in.shift);
  visit("itype", draft.in.storage);
  visit("filter", draft.filter);
  visit("taps", draft.taps);
  visit("filters", draft.filters);
  each_output_field(draft.out, visit);
}

/// The user's words, once parsed. A Python Draft starts from them, so it loses none that it has no field for.
struct Words {
  static constexpr std::int64_t kNoBatch = std::numeric_limits<std::int64_t>::min();

  explicit Words(const std::string& given) : text(given) {
    draft.problem.batch = kNoBatch;
    draft = detail::apply_words(draft, given);
    draft.problem.in = draft.problem.out = Location::device;  // the arrays say where they are
  }

  nb::dict fields() const {
    nb::dict all;
    each_field(draft, [&](const char* name, const auto& value) { all[name] = to_python(value); });
    if (draft.problem.batch == kNoBatch) all["batch"] = nb::none();
    return all;
  }

  nb::dict output_fields(const std::string& words) const {
    const detail::OutputDraft output = detail::parse_output(draft.problem, words);
    nb::dict all;
    each_further_field(output, [&](const char* name, const auto& value) { all[name] = to_python(value); });
    return all;
  }

  std::string text;
  Draft draft;
};

/// What a Python expression builds with, while it is being called.
struct Builder {
  struct Scope {
    graph::Graph* graph;
    const detail::Names* names;
  };

  Scope scope() const {
    const std::shared_ptr<Scope> alive = lent.lock();
    if (!alive) throw InputError("this graph is finished");
    return *alive;
  }
  graph::Graph& nodes() const { return *scope().graph; }

  std::weak_ptr<Scope> lent;
  graph::Type result;
  Hook hook;
};

/// Each is a node, `(node, segments)` or `(offset, steps, segments)`.
std::vector<detail::Subscript> subscripts_of(nb::handle given) {
  std::vector<detail::Subscript> all;
  for (const nb::handle one : given) {
    auto& [coordinate, position] = all.emplace_back();
    const std::size_t parts = nb::isinstance<nb::tuple>(one) ? nb::len(one) : 0;
    if (parts > 0) coordinate.segments = from_python<detail::AxisMap>(one[parts - 1]);
    if (parts < 3) {
      position = parts == 0 ? nb::cast<NodeId>(one) : nb::cast<NodeId>(one[0]);
      continue;
    }
    coordinate.offset = nb::cast<std::int64_t>(one[0]);
    const auto steps = nb::cast<std::vector<std::int64_t>>(one[1]);
    if (steps.size() > coordinate.steps.size())
      throw InputError("a subscript has more steps than there are axes");
    std::ranges::copy(steps, coordinate.steps.begin());
  }
  return all;
}

/// Of a literal, under the GIL. Making the text anew takes longer than reading the attribute.
nb::handle interned(const char* name) {
  static auto& known = *new std::unordered_map<const char*, PyObject*>;
  PyObject*& text = known[name];
  if (text == nullptr) text = PyUnicode_InternFromString(name);
  if (text == nullptr) throw nb::python_error();
  return text;
}

/// A plain InputError becomes the library's, so that it can gain the name of an output.
nb::object call_with_own_errors(nb::handle function, Builder builder) try {
  return function(std::move(builder));
} catch (const nb::python_error& error) {
  if (!error.type().is(nb::module_::import_("fftune._errors").attr("InputError"))) throw;
  throw InputError(nb::str(error.value()).c_str());
}

/// Reads a Python Draft. Its expressions borrow that and this, and need the GIL.
class DraftReader {
 public:
  DraftReader(nb::handle given, BoundDescription& made) : given_(given), made_(made) {}

  Draft read() const {
    const nb::object words = given_.attr("words");
    Draft draft = words.is_none() ? Draft() : nb::cast<const Words&>(words).draft;
    each_field(draft, reader_of(given_));
    for (const nb::handle array : given_.attr("arrays")) {
      using Sizes = std::vector<std::int64_t>;
      made_.arrays.push_back(nb::cast<std::string>(array[0]));
      draft.arrays.push_back({made_.arrays.back(), detail::parse_array_type(nb::cast<std::string>(array[1])),
                              nb::cast<Sizes>(array[2]),
                              nb::len(array) > 3 ? nb::cast<Sizes>(array[3]) : Sizes()});
    }
    for (const nb::handle one : given_.attr("scalars"))
      draft.scalars.push_back({nb::cast<std::string>(one[0]), nb::cast<bool>(one[1]),
                               nb::len(one) > 2 && nb::cast<bool>(one[2])});
    draft.hidden_axes = nb::cast<int>(given_.attr("hidden_axes"));
    made_.scalars = draft.scalars;
    for (const nb::handle axis : given_.attr("from_map"))
      draft.in.segments.push_back(from_python<detail::AxisMap>(axis));
    draft.load = expression(given_, Hook::load);
    draft.spectrum = expression(given_, Hook::spectrum);
    read_output(given_, draft.out);
    for (const nb::handle also : given_.attr("also")) {
      detail::OutputDraft& output = draft.more_outputs.emplace_back();
      output.name = "also[" + std::to_string(draft.more_outputs.size() - 1) + "]";
      each_further_field(output, reader_of(also));
      detail::blaming_output(output.name, [&] { read_output(also, output); });
    }
    return draft;
  }

 private:
  struct FieldReader {
    template <class Value>
    void operator()(const char* name, Value& value) const {
      value = from_python<Value>(nb::getattr(owner, interned(name)));
    }

    nb::handle owner;
  };
  static FieldReader reader_of(nb::handle owner) { return {owner}; }

  void read_output(nb::handle given, detail::OutputDraft& output) const {
    for (const nb::handle axis : given.attr("to_map"))
      output.segments.push_back(from_python<detail::AxisMap>(axis));
    output.store = expression(given, Hook::store);
    output.after = expression(given, Hook::after);
    output.at = either<detail::PlaceExpression>(given, Hook::at, detail::place_from, subscripts_of);
  }

  detail::Expression expression(nb::handle owner, Hook hook) const {
    return either<detail::Expression>(
        owner, hook, [hook](std::string_view text) { return detail::expression_from(text, hook); },
        [](nb::handle node) { return nb::cast<NodeId>(node); });
  }

  /// Text, or a function of a Builder.
  template <class Function>
  Function either(nb::handle owner, Hook hook, const auto& parse, auto convert) const {
    const nb::object given = nb::getattr(owner, std::string(word_for(hook)).c_str());
    Function inner = [given, hook, convert](graph::Graph& graph, graph::Type result,
                                            const detail::Names& known) {
      const auto scope = std::make_shared<Builder::Scope>(Builder::Scope{&graph, &known});
      return convert(call_with_own_errors(given, Builder{scope, result, hook}));
    };
    if (nb::isinstance<nb::str>(given)) inner = parse(nb::cast<std::string>(given));
    if (!inner) return inner;
    return [this, inner](graph::Graph& graph, graph::Type result, const detail::Names& known) {
      return inner(graph, result, noted(known));
    };
  }

  /// Notes the names that are found.
  detail::Names noted(const detail::Names& known) const {
    return [this, &known](std::string_view name, std::span<const detail::Subscript> at, bool in_subscript) {
      const std::optional<NodeId> value = known(name, at, in_subscript);
      if (value) made_.named.emplace(name);
      return value;
    };
  }

  nb::handle given_;
  BoundDescription& made_;
};

template <detail::Description (*kDescribe)(const Draft&)>
BoundDescription description_of(nb::handle given) {
  BoundDescription made;
  const DraftReader reader(given, made);
  made.problem = kDescribe(reader.read());
  for (const detail::Write& write : made.problem.writes) {
    if (write.matrix >= 0) made.named.insert(made.problem.tensors[write.matrix].name);
  }
  return made;
}

/// As Python's Layout, without the device.
nb::tuple layout_of(const detail::Tensor& tensor) {
  return nb::make_tuple(to_python(tensor.shape), to_python(tensor.strides), word_for(tensor.type));
}

/// For packed rows that are padded at their end, if at all. It is quicker than reading a draft.
BoundDescription with_rows(BoundDescription rows, std::int64_t count, std::int64_t length) {
  detail::Description& problem = rows.problem;
  detail::Stage& stage = problem.stages.front();
  const bool is_halved = detail::is_halved(problem, detail::Side::input);
  const std::int64_t positions =
      is_halved ? detail::spectrum_shape(stage.fft).back() : stage.fft.shape.back();
  if (stage.fft.shape.size() != 1 || count < 1 || count > detail::kMaxElements / stage.fft.shape.back() ||
      length < 1 || length > positions)
    throw InputError("these rows do not fit " + problem.text());
  stage.fft.batch = count;
  stage.map.back() = detail::simplified({{0, length}}, positions);
  problem.tensors[detail::Description::kInput].shape.back() = length;
  lay_out(problem);
  return rows;
}

/// The same for such rows that are convolved with signals, at this length, of which a part is kept.
BoundDescription with_convolution(BoundDescription rows, std::int64_t length, std::int64_t samples,
                                  std::int64_t taps, std::int64_t start, std::int64_t size) {
  detail::Description& problem = rows.problem;
  if (!has_signal_filter(problem) || problem.fft().shape.size() != 1 || length < 2 ||
      std::min({samples, taps, size, start + 1}) < 1 || std::max({samples, taps, start + size}) > length)
    throw InputError("these sizes do not fit " + problem.text());
  for (detail::Stage& stage : problem.stages) stage.fft.shape.back() = length;
  detail::validate_fft(problem.fft());
  detail::Tensor& filter = problem.tensors.back();
  filter.shape.back() = detail::spectrum_shape(problem.fft()).back();
  filter.strides = detail::operand("", filter.type, filter.shape).strides;
  filter.taps.back() = taps;
  problem.writes.front().map.back() = detail::simplified({{start, start + size, -start}}, length);
  problem.output().shape.back() = size;
  const std::int64_t count = problem.batch();
  return with_rows(std::move(rows), count, samples);
}

void bind_builder(nb::module_& module) {
  const auto type = from_python<graph::Type>;
  nb::class_<Builder>(module, "Graph")
      .def_prop_ro("result", [](const Builder& self) { return to_python(self.result); })
      .def_prop_ro("place", [](const Builder& self) { return word_for(self.hook); })
      .def("named",
           [](const Builder& self, std::string_view name) { return (*self.scope().names)(name, {}, false); })
      .def("element",
           [](const Builder& self, std::string_view name, nb::handle subscripts) {
             return (*self.scope().names)(name, subscripts_of(subscripts), false);
           })
      .def("type_of", [](const Builder& self, NodeId node) { return to_python(self.nodes()[node].type); })
      .def("constant", [=](const Builder& self, double value,
                           nb::handle to) { return self.nodes().constant(value, type(to)); })
      .def("integer", [=](const Builder& self, std::int64_t value,
                          nb::handle to) { return self.nodes().integer(value, type(to)); })
      .def("cast",
           [=](const Builder& self, NodeId node, nb::handle to) { return self.nodes().cast(node, type(to)); })
      .def("read_as", [=](const Builder& self, NodeId node,
                          nb::handle to) { return self.nodes().read_as(node, type(to)); })
      .def("apply", [](const Builder& self, std::string_view name, std::vector<NodeId> inputs) {
        return self.nodes().apply(name, std::move(inputs));
      });
}

}  // namespace

void bind_description(nb::module_& module) {
  bind_builder(module);
  nb::class_<Words>(module, "Words")
      .def(nb::init<const std::string&>())
      .def_ro("text", &Words::text)
      .def("fields", &Words::fields)
      .def("output_fields", &Words::output_fields)
      .def("__repr__", [](const Words& self) { return nb::repr(nb::cast(self.text)); })
      .def("__hash__", [](const Words& self) { return std::hash<std::string>()(self.text); })
      .def(
          "__eq__", [](const Words& self, const Words& other) { return self.text == other.text; },
          nb::is_operator());
  nb::class_<BoundDescription>(module, "Description")
      .def("with_rows", with_rows)
      .def("with_convolution", with_convolution)
      .def_ro("named", &BoundDescription::named)
      .def_prop_ro("text", [](const BoundDescription& self) { return self.problem.text(); })
      .def_prop_ro("input", [](const BoundDescription& self) { return layout_of(self.problem.input()); })
      .def_prop_ro("output", [](const BoundDescription& self) { return layout_of(self.problem.output()); })
      .def_prop_ro("outputs",
                   [](const BoundDescription& self) {
                     std::vector<nb::tuple> all;
                     for (std::size_t k = 0; k < self.problem.writes.size(); ++k)
                       all.push_back(layout_of(self.problem.output(k)));
                     return all;
                   })
      .def_prop_ro("filter",
                   [](const BoundDescription& self) -> std::optional<nb::tuple> {
                     if (self.problem.filter() == nullptr) return std::nullopt;
                     return layout_of(given_filter(self.problem));
                   })
      .def_prop_ro("preserves_input",
                   [](const BoundDescription& self) { return preserves_input(self.problem); });
  module.def("uses_of", detail::uses_of);
  module.def("require_matrices", [](nb::handle draft) {
    BoundDescription unused;
    require_matrices(DraftReader(draft, unused).read());
  });
  module.def("overlaps_itself", [](std::vector<std::int64_t> shape, std::vector<std::int64_t> strides) {
    return detail::find_overlap({.shape = std::move(shape), .strides = std::move(strides)}).has_value();
  });
  module.def("describe", description_of<detail::describe>);
  module.def("outline", description_of<detail::outline>);
}

}  // namespace fftune::python

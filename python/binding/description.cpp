// Between Python's Draft and the library's.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <tuple>

#include "bindings.hpp"
#include "fftune/error.hpp"
#include "problem/text.hpp"

namespace fftune::python {
namespace {

using detail::Draft;
using detail::Hook;
using detail::Storage;
using graph::NodeId;

// Python names an enumerator. These are in the order of their enumerations.
template <class... Name>
constexpr auto names(Name... name) {
  return std::array<std::string_view, sizeof...(Name)>{name...};
}
auto names_of(Kind) {
  return names("c2c", "r2c", "c2r", "dct1", "dct2", "dct3", "dct4", "dst1", "dst2", "dst3", "dst4");
}
auto names_of(Operation) { return names("transform", "conv", "corr"); }
auto names_of(Precision) { return names("f32", "f64"); }
auto names_of(Direction) { return names("forward", "inverse"); }
auto names_of(Norm) { return names("none", "backward", "ortho", "forward"); }
auto names_of(detail::FilterForm) { return names("unsaid", "signal", "spectrum", "real_spectrum"); }
auto names_of(detail::Combiner) { return names("none", "sum", "max"); }
auto names_of(graph::Type) { return names("bool", "i32", "u32", "i64", "u64", "f32", "f64", "c64", "c128"); }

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
  } else if constexpr (std::ranges::range<Value>) {
    return nb::tuple(nb::cast(value));
  } else {
    return nb::cast(value);
  }
}

/// All but the operands and expressions.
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
  visit("reflects", draft.in.reflects);
  visit("to_sizes", draft.out.sizes);
  visit("to_offsets", draft.out.offsets);
  visit("shift_in", draft.in.shift);
  visit("shift_out", draft.out.shift);
  visit("itype", draft.in.storage);
  visit("otype", draft.out.storage);
  visit("real_output", draft.real_output);
  visit("filter", draft.filter);
  visit("taps", draft.taps);
  visit("filters", draft.filters);
  visit("reduce", draft.reduce);
  visit("run", draft.run);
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

/// Text, or a function from a Builder to a node. The expression borrows it, and needs the GIL.
detail::Expression expression_of(nb::handle given, Hook hook) {
  if (nb::isinstance<nb::str>(given)) return detail::expression_from(nb::cast<std::string>(given), hook);
  return [given, hook](graph::Graph& graph, graph::Type result, const detail::Names& known) {
    const auto scope = std::make_shared<Builder::Scope>(Builder::Scope{&graph, &known});
    return nb::cast<NodeId>(given(Builder{scope, result, hook}));
  };
}

/// Notes the names that the expression finds, and starts its i0 after the first `hidden` axes.
detail::Expression renamed(detail::Expression inner, int hidden, std::set<std::string>& found) {
  if (!inner) return inner;
  return [inner, hidden, &found](graph::Graph& graph, graph::Type result, const detail::Names& known) {
    return inner(graph, result, [&](std::string_view name) {
      std::string own(name);
      if (own.size() == 2 && own[0] == 'i' && own[1] >= '0' && own[1] <= '9')
        own[1] = static_cast<char>(std::min(own[1] + hidden, int{'9'}));
      const std::optional<NodeId> value = known(own);
      if (value) found.emplace(name);
      return value;
    });
  };
}

template <detail::Description (*kDescribe)(const Draft&)>
Description description_of(nb::handle given) {
  using Array = std::tuple<std::string, std::string, std::vector<std::int64_t>>;
  using Scalar = std::tuple<std::string, bool>;
  Description made;
  const nb::object words = given.attr("words");
  Draft draft = words.is_none() ? Draft() : nb::cast<const Words&>(words).draft;
  each_field(draft, [&]<class Value>(const char* name, Value& value) {
    value = from_python<Value>(nb::getattr(given, name));
  });
  for (const auto& [name, type, shape] : nb::cast<std::vector<Array>>(given.attr("arrays"))) {
    draft.arrays.push_back({name, detail::parse_array_type(type), shape});
    made.arrays.push_back(name);
  }
  for (const auto& [name, complex] : nb::cast<std::vector<Scalar>>(given.attr("scalars")))
    draft.scalars.push_back({name, complex});
  made.scalars = draft.scalars;
  const int hidden = nb::cast<int>(given.attr("hidden_axes"));
  for (const Hook hook : {Hook::load, Hook::spectrum, Hook::store}) {
    const nb::object expression = nb::getattr(given, std::string(word_for(hook)).c_str());
    draft.at(hook) = renamed(expression_of(expression, hook), hidden, made.named);
  }
  made.problem = kDescribe(draft);
  return made;
}

/// As Python's Layout, without the device.
nb::tuple layout_of(const detail::Tensor& tensor) {
  return nb::make_tuple(to_python(tensor.shape), to_python(tensor.strides), word_for(tensor.type));
}

void bind_builder(nb::module_& module) {
  const auto type = from_python<graph::Type>;
  nb::class_<Builder>(module, "Graph")
      .def_prop_ro("result", [](const Builder& self) { return to_python(self.result); })
      .def_prop_ro("place", [](const Builder& self) { return word_for(self.hook); })
      .def("named", [](const Builder& self, std::string_view name) { return (*self.scope().names)(name); })
      .def("type_of", [](const Builder& self, NodeId node) { return to_python(self.nodes()[node].type); })
      .def("constant", [=](const Builder& self, double value,
                           nb::handle to) { return self.nodes().constant(value, type(to)); })
      .def("integer", [=](const Builder& self, std::int64_t value,
                          nb::handle to) { return self.nodes().integer(value, type(to)); })
      .def("cast",
           [=](const Builder& self, NodeId node, nb::handle to) { return self.nodes().cast(node, type(to)); })
      .def("apply", [](const Builder& self, std::string_view name, std::vector<NodeId> inputs) {
        return self.nodes().apply(name, std::move(inputs));
      });
}

}  // namespace

void bind_description(nb::module_& module) {
  bind_builder(module);
  nb::class_<Words>(module, "Words")
      .def(nb::init<const std::string&>())
      .def("fields", &Words::fields)
      .def("__repr__", [](const Words& self) { return nb::repr(nb::cast(self.text)); })
      .def("__hash__", [](const Words& self) { return std::hash<std::string>()(self.text); })
      .def(
          "__eq__", [](const Words& self, const Words& other) { return self.text == other.text; },
          nb::is_operator());
  nb::class_<Description>(module, "Description")
      .def_ro("named", &Description::named)
      .def_prop_ro("text", [](const Description& self) { return self.problem.text(); })
      .def_prop_ro("input", [](const Description& self) { return layout_of(self.problem.input()); })
      .def_prop_ro("output", [](const Description& self) { return layout_of(self.problem.output()); })
      .def_prop_ro("filter",
                   [](const Description& self) -> std::optional<nb::tuple> {
                     if (self.problem.filter() == nullptr) return std::nullopt;
                     return layout_of(given_filter(self.problem));
                   })
      .def_prop_ro("preserves_input", [](const Description& self) { return preserves_input(self.problem); });
  module.def("describe", description_of<detail::describe>);
  module.def("outline", description_of<detail::outline>);
}

}  // namespace fftune::python

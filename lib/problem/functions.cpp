// The other names by which expression text knows the operations of a graph.

#include <algorithm>
#include <array>
#include <utility>

#include "problem/expression.hpp"

namespace fftune::detail {
namespace {

using graph::Type;

struct Alias {
  std::string_view name;
  std::string_view operation;
  std::optional<Type> argument = {};  ///< what each converts to first
  std::optional<Type> result = {};
};

constexpr auto kFunctionAliases = std::to_array<Alias>({
    {"nearbyint", "rint"},
    {"scalbn", "ldexp"},
    {"scalbln", "ldexp"},
    {"lrint", "rint", {}, Type::i64},
    {"llrint", "rint", {}, Type::i64},
    {"lround", "round", {}, Type::i64},
    {"llround", "round", {}, Type::i64},
    {"labs", "abs", Type::i64},
    {"llabs", "abs", Type::i64},
    {"llmin", "min", Type::i64},
    {"llmax", "max", Type::i64},
    {"umin", "min", Type::u32},
    {"umax", "max", Type::u32},
    {"ullmin", "min", Type::u64},
    {"ullmax", "max", Type::u64},
    {"fdivide", "/", Type::f64},
    {"fdividef", "/", Type::f32},
    {"__tanhf", "tanh", Type::f32},
    {"__fsub_rn", "-", Type::f32},
    {"__fdiv_rn", "/", Type::f32},
    {"__fmaf_rn", "fma", Type::f32},
    {"__fsqrt_rn", "sqrt", Type::f32},
    {"__frsqrt_rn", "rsqrt", Type::f32},
    {"__dadd_rn", "+", Type::f64},
    {"__dsub_rn", "-", Type::f64},
    {"__dmul_rn", "*", Type::f64},
    {"__ddiv_rn", "/", Type::f64},
    {"__fma_rn", "fma", Type::f64},
    {"__dsqrt_rn", "sqrt", Type::f64},
    {"__float2int_rn", "rint", Type::f32, Type::i32},
    {"__float2int_rz", "trunc", Type::f32, Type::i32},
    {"__float2int_rd", "floor", Type::f32, Type::i32},
    {"__float2int_ru", "ceil", Type::f32, Type::i32},
    {"__double2int_rn", "rint", Type::f64, Type::i32},
    {"__double2float_rn", "real", Type::f64, Type::f32},
    {"__int2float_rn", "real", Type::i32, Type::f32},
    {"__uint2float_rn", "real", Type::u32, Type::f32},
    {"__ll2float_rn", "real", Type::i64, Type::f32},
    {"__float_as_uint", "__float_as_int", Type::f32, Type::u32},
    {"__uint_as_float", "__int_as_float", Type::u32},
});

const graph::Op* first_row(std::string_view name) {
  const auto row = std::ranges::find(graph::operations(), name, &graph::Op::name);
  return row == graph::operations().end() ? nullptr : &*row;
}

std::optional<Alias> known_as(std::string_view name) {
  const auto alias = std::ranges::find(kFunctionAliases, name, &Alias::name);
  if (alias != kFunctionAliases.end()) return *alias;
  return first_row(name) == nullptr ? std::nullopt : std::optional(Alias{name, name});
}

/// An `f` at the end asks for single precision.
Alias meaning_of(std::string_view name) {
  if (const std::optional<Alias> alias = known_as(name)) return *alias;
  std::optional<Alias> single =
      name.ends_with('f') ? known_as(name.substr(0, name.size() - 1)) : std::nullopt;
  if (single) single->argument = Type::f32;
  return single.value_or(Alias{name, name});
}

}  // namespace

graph::NodeId call_function(graph::Graph& graph, std::string_view name, std::vector<graph::NodeId> arguments,
                            Type real) {
  Alias alias = meaning_of(name);
  if (name == "complex" || name == "polar") alias.argument = real;
  // A function with one signature converts to it, where overloads would only widen.
  const graph::Op* row = first_row(alias.operation);
  const bool is_intrinsic = alias.operation.starts_with("__");
  for (std::size_t i = 0; row != nullptr && i < arguments.size(); ++i) {
    const bool is_count = row->result == Type::f32 && i < row->inputs.size() && row->inputs[i] == Type::i32;
    if (alias.argument && (is_intrinsic || !is_count))
      arguments[i] = graph.cast(arguments[i], *alias.argument);
    if (is_count || is_intrinsic)
      arguments[i] = graph.cast(arguments[i], is_count ? Type::i32 : row->inputs[0]);
  }
  const graph::NodeId value = graph.apply(alias.operation, std::move(arguments));
  return alias.result ? graph.cast(value, *alias.result) : value;
}

}  // namespace fftune::detail

#pragma once

// Expression text, which is read into a graph.

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/views.hpp"

namespace fftune::detail {

/// How deep brackets, calls, casts and signs may lie within each other. Chains such as `a + b + c` have no
/// limit.
inline constexpr int kMaxNesting = 128;

/// The value of a name such as `x` or an array's, or nothing if there is none of that name. Any
/// subscripts are for its last axes. `in_subscript`, an operand that holds integers is an i64 and no Real.
using Names = std::function<std::optional<graph::NodeId>(std::string_view, std::span<const Subscript>,
                                                         bool in_subscript)>;

/// Refuses what is wrong whatever the names mean: the length, characters, brackets and their depth. Messages
/// start with "the PLACE expression".
void check_expression(std::string_view text, std::string_view place);

/// Checks and reads the text, and converts its value to `result`. `Real` and `complex` have that type's
/// precision. Throws InputError with the position of a mistake.
graph::NodeId parse_expression(graph::Graph& graph, std::string_view text, std::string_view place,
                               graph::Type result, const Names& names);

/// Likewise for integers with commas between them.
std::vector<Subscript> parse_subscripts(graph::Graph& graph, std::string_view text, std::string_view place,
                                        graph::Type real, const Names& names);

/// Each word of the text, with the most subscripts that it has anywhere. Any text will do.
std::map<std::string, std::size_t> uses_of(std::string_view text);

/// An operator or a function by any of its names in expression text, where `Real` is `real`.
graph::NodeId call_function(graph::Graph& graph, std::string_view name, std::vector<graph::NodeId> arguments,
                            graph::Type real);

}  // namespace fftune::detail

#pragma once

// Every front end fills in a Draft, and describe() turns that into a Description. Nothing behind sees it.

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "problem/ends.hpp"
#include "problem/expression.hpp"

namespace fftune::detail {

/// Where an expression applies.
enum class Hook : std::uint8_t { load, spectrum, store };
/// How the filters of conv and corr are given. If `unsaid`, as signals, unless a spectrum expression stands
/// in for them.
enum class FilterForm : std::uint8_t { unsaid, signal, spectrum, real_spectrum };

/// Adds the new value of `x` to the graph, with the type `result`. `names` gives `x`, `b`, `i0` and so on,
/// and the arrays and scalars. It may throw InputError.
using Expression = std::function<NodeId(graph::Graph& graph, graph::Type result, const Names& names)>;

/// Empty for blank text. Throws InputError for what is wrong whatever the names mean.
Expression expression_from(std::string_view text, Hook hook);

/// What has been said so far, which need not fit together yet.
struct Draft {
  /// The shape broadcasts as in NumPy, against the batch and then the axes.
  struct Array {
    std::string name;
    ElementType type;
    std::vector<std::int64_t> shape;
  };

  Problem problem{};
  EndDraft in{};
  EndDraft out{};
  bool real_output = false;  ///< the store expression turns complex into real
  FilterForm filter = FilterForm::unsaid;
  std::vector<std::int64_t> taps{};  ///< of a filter that is given as a signal
  std::int64_t filters = 1;
  Combiner reduce = Combiner::none;
  std::int64_t run = 1;

  std::vector<Array> arrays{};
  std::vector<Scalar> scalars{};
  std::array<Expression, 3> expressions{};  ///< for each Hook; an empty one leaves `x` alone

  Expression& at(Hook hook) { return expressions.at(static_cast<std::size_t>(hook)); }
  const Expression& at(Hook hook) const { return expressions.at(static_cast<std::size_t>(hook)); }
};

// These throw InputError, naming the cause.

Description describe(const Draft& draft);
/// Without its expressions, which need not be complete. Only to ask about shapes and types.
Description outline(const Draft& draft);
/// Checks the names, number and sizes of the arrays and scalars, as describe() does too.
void validate_operands(const Draft& draft);

/// What says the description again, but for its operands and expressions.
Draft draft_of(const Description& problem);

}  // namespace fftune::detail

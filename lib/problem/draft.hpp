#pragma once

// Every front end fills in a Draft, and describe() turns that into a Description. Nothing behind sees it.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "problem/ends.hpp"
#include "problem/expression.hpp"

namespace fftune::detail {

/// Where an expression applies.
enum class Hook : std::uint8_t { load, spectrum, store, after, at };
enum class Reduce : std::uint8_t { none, sum, max, min, argmax, argmin };
/// How the filters of conv and corr are given. If `unsaid`, as signals, unless a spectrum expression stands
/// in for them.
enum class FilterForm : std::uint8_t { unsaid, signal, spectrum, real_spectrum };

/// Adds the new value of `x` to the graph, with the type `result`. `names` gives `x`, `b`, `i0` and so on,
/// and the arrays and scalars. It may throw InputError.
using Expression = std::function<NodeId(graph::Graph& graph, graph::Type result, const Names& names)>;

/// Likewise, the subscripts of the output at which an element is added.
using PlaceExpression =
    std::function<std::vector<Subscript>(graph::Graph& graph, graph::Type real, const Names& names)>;

/// Empty for blank text. They throw InputError for what is wrong whatever the names mean.
Expression expression_from(std::string_view text, Hook hook);
PlaceExpression place_from(std::string_view text);

struct OutputDraft : EndDraft {
  std::string name{};                   ///< of any but the first
  std::vector<std::int64_t> strides{};  ///< likewise
  bool is_real = false;                 ///< the expressions turn complex into real
  Reduce reduce = Reduce::none;
  std::int64_t run = 1;
  std::vector<std::int64_t> over{};  ///< axes of the shape, which are reduced in place of runs
  std::string matrix{};              ///< an array's name
  // An empty one leaves the element alone.
  Expression store{};
  PlaceExpression at{};
  Expression after{};
};

/// What has been said so far, which need not fit together yet.
struct Draft {
  /// The shape broadcasts as in NumPy, against the batch and then the axes.
  struct Array {
    std::string name;
    ElementType type;
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides{};  ///< none if it is packed
  };

  Problem problem{};
  EndDraft in{};
  OutputDraft out{};
  std::vector<OutputDraft> more_outputs{};
  // The input's kind, where it is not that of the transform.
  bool real_input = false;
  bool complex_input = false;
  bool deterministic = false;
  FilterForm filter = FilterForm::unsaid;
  std::vector<std::int64_t> taps{};  ///< of a filter that is given as a signal
  std::int64_t filters = 1;
  /// At the start of the shape. Like the batch they have no index or subscript, nor are they in an end's
  /// shape.
  int hidden_axes = 0;

  std::vector<Array> arrays{};
  std::vector<Scalar> scalars{};
  Expression load{};
  Expression spectrum{};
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

#pragma once

#include <cstddef>
#include <vector>

#include "graph/layout.hpp"

namespace fftune::detail::host {

enum class ArrayRole { in, out, scratch, filter };

/// One sweep over the data. In `dims`, the batch comes first, and the i and o fields describe `from` and
/// `to`.
struct PassSpec {
  enum class Action {
    fft,       ///< over the transformed dims; c2r has just one
    scale,     ///< `from` by `scale`, into `to`; `kind` is c2c unless they are real
    multiply,  ///< `to` by `scale` and by `from`, which is conjugated if `inverse`; both are complex
  };

  Action action = Action::fft;
  Kind kind = Kind::c2c;
  bool inverse = false;
  std::vector<Dim> dims;
  ArrayRole from = ArrayRole::in;
  ArrayRole to = ArrayRole::out;
  long double scale = 1;
  std::int64_t start = 0;  ///< in elements, for a pass in place on a part of its array

  /// A cosine kind here is the sum to take. The direction and the norm are already worked into the passes.
  bool is_cosine() const { return kind >= Kind::dct1; }
  /// Real numbers in one element.
  std::size_t from_parts() const { return kind == Kind::r2c || is_cosine() ? 1 : 2; }
  std::size_t to_parts() const { return kind == Kind::c2r || is_cosine() ? 1 : 2; }
};

/// Whether a pass transforms one axis and may scale it too, or as many axes as it can and never scales.
enum class Grouping { by_axis, none };

std::vector<PassSpec> passes_of(const Problem& problem, Grouping split);

/// Scratch for one member of the batch: room for its spectrum, if a pass needs it.
std::size_t scratch_bytes_per_member(const Problem& problem);

}  // namespace fftune::detail::host

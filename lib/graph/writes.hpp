#pragma once

// Tells the kinds of write apart.

#include <cstdint>
#include <vector>

#include "graph/description.hpp"

namespace fftune::detail {

enum class WriteForm : std::uint8_t {
  direct,  ///< each element goes to its own place
  runs,    ///< runs of members are combined. A run is 1 only for argmax, or before `after`
  /// Each coordinate is the element's own index or 0, so that whole axes are combined.
  reduces,
  /// A sum. Each coordinate is a constant, plus an index, plus a positive multiple of another, as far as it
  /// goes, and no index serves twice. It may have segments.
  overlaps,
  scatters,  ///< a sum with any other coordinates. Only this may be atomic
  matrix,
};

WriteForm form_of(const Description& problem, std::size_t number);
bool has_form(const Description& problem, WriteForm form);  ///< in any write

/// The dimensions of several elements along which a write's place does not change, ascending.
std::vector<int> dropped_dims(const Description& problem, const Write& write);

/// Whether two of the problem's writes take their elements from the same positions.
bool has_same_elements(const Description& problem, const Write& one, const Write& other);

}  // namespace fftune::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "fft/copy/box.hpp"
#include "fft/strategies/tiles/tiling.hpp"

namespace fftune::detail {

/// A block of an array, and where it lies. It counts real numbers, in the dimensions of dims_of() and then
/// one more for the parts of a complex number.
struct View {
  struct Extent {
    std::int64_t first;
    std::int64_t end;
    std::int64_t stride;  ///< bytes
  };

  std::byte* data = nullptr;  ///< the element at `first` of each extent; null for a mere layout
  Location location = Location::device;
  int scalar_bytes = 4;
  std::vector<Extent> extents;

  /// The same block with the same strides, somewhere else.
  View at(const void* place, Location where) const;
  /// The part from `first` to `end` of one dimension.
  View slice(int dim, std::int64_t first, std::int64_t end) const;
  /// The same block without gaps, row-major, somewhere else.
  View packed_at(void* place, Location where) const;
  /// From `data` to the end of the last element.
  std::size_t span_bytes() const;
};

/// An array may lie in several pieces.
using Views = std::vector<View>;

/// A whole array of a problem. Real rows in place include their padding, so that they are copied in one run.
View view_of(const Description& problem, Side side, const void* data, Location location);

/// Places the view of a slab_problem() in the coordinates of the problem that its tile is from.
View place_slab(View slab, int dim, const TileRange& tile);

/// The same for a pipeline, whose slabs have all of its dimensions.
View place_part(View slab, int dim, const TileRange& tile);

/// A copy of what two views have in common.
struct Overlap {
  Box box;
  const std::byte* from;
  std::byte* to;
};
std::optional<Overlap> overlap_of(const View& from, const View& to);

/// `view`, cut to the coordinates of `bounds`.
View clipped(View view, const View& bounds);

}  // namespace fftune::detail

#pragma once

#include <cstdint>
#include <vector>

#include "graph/layout.hpp"

namespace fftune::detail::host {

/// Neighbouring lines. The offsets of the first count elements of each side's type.
struct LineTile {
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::int64_t lines = 1;
};

/// An array cut into lines along one dim, and its lines into tiles of neighbours in memory.
class Lines {
 public:
  /// The lines run along the transformed dim, or without one along the densest. `dims` has the batch first.
  Lines(std::vector<Dim> dims, std::int64_t width);

  const Dim& along() const { return dims_[along_]; }
  const Dim& across() const { return dims_[across_]; }
  std::int64_t width() const { return width_; }

  /// Both cover only the first `members` of the batch.
  std::int64_t tile_count(std::int64_t members) const;
  LineTile tile(std::int64_t index, std::int64_t members) const;

 private:
  std::int64_t length_of(std::size_t dim, std::int64_t members) const {
    return dim == 0 ? members : dims_[dim].length;
  }
  std::int64_t tiles_on(std::size_t dim, std::int64_t members) const;

  std::vector<Dim> dims_;
  std::size_t along_;
  std::size_t across_;
  std::int64_t width_;
};

}  // namespace fftune::detail::host

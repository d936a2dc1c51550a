#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "graph/fft.hpp"
#include "graph/segment.hpp"

namespace fftune::graph {

inline bool operator==(const Segment& a, const Segment& b) {
  return a.first == b.first && a.end == b.end && a.start == b.start && a.step == b.step;
}

}  // namespace fftune::graph

namespace fftune::detail {

using graph::Segment;

/// Which element of an array each position of an axis is. Positions count samples, or bins in FFT order. One
/// in no segment is zero on the way in, and dropped on the way out. The segments are ascending, and none is
/// empty. With none at all, each position is the element of the same number.
using AxisMap = std::vector<Segment>;
/// For the batch and each axis of the shape. Only transformed axes have segments.
using IndexMap = std::vector<AxisMap>;

/// One index of a tensor, from the indices of the element that is being worked out.
struct Coordinate {
  /// The position is this plus each index times its step.
  std::int64_t offset = 0;
  std::array<std::int64_t, kMaxRank + 1> steps = {};
  /// Unless this is -1, the position is instead that input of the leaf, or that one of the write's gathers.
  int gather = -1;
  /// From positions, which may be negative, to indices within the tensor. In no segment a read gives zero and
  /// a write is dropped. There are none only where each position is known to be the index itself.
  AxisMap segments{};

  /// The element's own index along that dimension.
  static Coordinate of(int dim);
  bool is(int dim) const { return is_affine() && offset == 0 && steps == of(dim).steps; }
  bool is_constant() const { return is_affine() && steps == Coordinate().steps; }
  bool is_affine() const { return gather < 0 && segments.empty(); }
  bool operator==(const Coordinate&) const = default;
};
/// For each dimension of a tensor.
using Coordinates = std::vector<Coordinate>;

/// The one form of these segments, for an axis of `positions`. They may be in any order, and some empty.
AxisMap simplified(AxisMap segments, std::int64_t positions);
/// The map whose position p is position (p + by) mod `positions` of these segments.
AxisMap rolled(const AxisMap& segments, std::int64_t by, std::int64_t positions);
/// From elements to positions, for segments with a step of 1.
AxisMap inverted(AxisMap segments);

bool is_identity(const IndexMap& map);

}  // namespace fftune::detail

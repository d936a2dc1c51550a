#pragma once

#include <cstdint>
#include <vector>

#include "graph/segment.hpp"

namespace fftune::detail {

using graph::Segment;

/// Which element of an array each position of an axis is. Positions count samples, or bins in FFT order. One
/// in no segment is zero on the way in, and dropped on the way out. The segments are ascending, and none is
/// empty. With none at all, each position is the element of the same number.
using AxisMap = std::vector<Segment>;
/// For the batch and each axis of the shape. Only transformed axes have segments.
using IndexMap = std::vector<AxisMap>;

/// The one form of these segments, for an axis of `positions`. They may be in any order, and some empty.
AxisMap simplified(AxisMap segments, std::int64_t positions);
/// The map whose position p is position (p + by) mod `positions` of these segments.
AxisMap rolled(const AxisMap& segments, std::int64_t by, std::int64_t positions);
/// From elements to positions, for segments with a step of 1.
AxisMap inverted(AxisMap segments);

bool is_identity(const IndexMap& map);

}  // namespace fftune::detail

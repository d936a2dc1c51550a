#pragma once

// Problems that differ only in their sizes are a family, which one plan can serve. That plan is made for the
// family's open problem, and each call brings its own description.

#include <cstdint>
#include <optional>
#include <string>

#include "graph/description.hpp"

namespace fftune::detail {

/// What the problems of a family may differ in.
enum class Varies : std::uint8_t {
  batch,
  /// Also every other untransformed length, the tensors' shapes and strides, the bounds of segments, the
  /// offsets of coordinates, the length of a run, and the number and taps of filters. A side stays packed if
  /// it is, and a stride of 1 along a transformed axis stays 1.
  sizes,
  /// Also the transformed lengths. No plan serves all those, so this is only for hash_without_sizes().
  lengths,
};

/// Of all that may not vary.
std::string hash_without_sizes(const Description& problem, Varies varies = Varies::sizes);
/// In the problem's family. It is at most a few times its own, so that one size of scratch suits them all.
std::int64_t most_members(const Description& problem);
/// Those two, which the problems of a family and their open problem share. Empty if the problem has no
/// family: it is not on the device, scatters, or is too large for 32-bit indices.
std::string family_of(const Description& problem, Varies varies = Varies::sizes);

/// This problem with as many members and filters as any of its family has. Unless only the batch varies, it
/// has `any_size`. Nothing if it has no family, or if its layout leaves no room for a larger batch.
std::optional<Description> opened(const Description& problem, Varies varies = Varies::sizes);

}  // namespace fftune::detail

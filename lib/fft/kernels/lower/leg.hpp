#pragma once

// The passes of one leg of a route. Vectors here have an entry for the batch and for each axis of the shape.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "fft/kernels/lower/schedule.hpp"

namespace fftune::passes {

/// The kernels hold twice a position along an axis in 32 bits.
constexpr std::int64_t kLongestAxis = (1 << 30) - 1;
/// The spectrum of a longer convolution would take seconds to compute on the host.
constexpr std::int64_t longest_convolution(Precision precision) {
  return precision == Precision::f32 ? 1 << 24 : 1 << 22;
}

/// Where a leg reads or writes, and what happens to the elements there.
struct End {
  Array array = Array::output;
  std::vector<std::int64_t> strides{};
  kernels::Port port{};
  kernels::Edge edge{};                     ///< read if the port is fused
  kernels::Folds folds{};                   ///< read if the edge is folded
  std::optional<kernels::Fold> in_order{};  ///< as in Pass
};

struct LegTask {
  Precision precision;
  Job job;
  std::vector<std::size_t> dims;  ///< those that the leg transforms
  std::vector<std::int64_t> extents;
  End source;
  End target;
  std::vector<std::int64_t> filter_strides;
  kernels::Weights filter{};
  std::size_t twin_dim = 0;          ///< for Leg::Kind::twins
  bool ends_on_first_piece = false;  ///< for a complex split into two
};

struct PackedLayout {
  std::vector<std::int64_t> strides;
  std::size_t bytes = 0;  ///< a multiple of 256
};

/// Elements in the same order as `model`, with long rows padded to whole cache lines.
PackedLayout packed_like(const std::vector<std::int64_t>& model, const std::vector<std::int64_t>& extents,
                         Precision precision, bool complex = true);

/// Sets up the ends of a task with a real job, and says whether its bins come out doubled. They do for twins,
/// and for an axis that runs as pairs: an even one that fits the chip, or whose first piece is even. Any
/// other runs as a complex FFT of the full length.
bool describe_real_ends(const Leg& leg, LegTask& task);

/// The members of its passes are not yet arranged.
void append_leg(const Leg& leg, const LegTask& task, Schedule& schedule);

}  // namespace fftune::passes

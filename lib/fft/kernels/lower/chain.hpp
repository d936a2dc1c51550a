#pragma once

// The phases that a pass goes through on the chip, before threads and addresses are settled.

#include <cstdint>
#include <vector>

#include "fft/kernels/lower/pass.hpp"
#include "fft/kernels/lower/variant.hpp"

namespace fftune::passes {

constexpr int kWarp = 32;

/// What one step along a row or point number is, along one of the pass's axes.
struct Walk {
  int axis = 0;
  int step = 0;

  bool operator==(const Walk&) const = default;
};

/// How a phase sees the data at one of its ends.
struct Walks {
  Walk row;
  Walk point;
  int points = 1;
  bool twiddles = false;  ///< the twiddles between two factors are applied here

  bool operator==(const Walks&) const = default;
};

struct Link {
  Method method = Method::copy;
  int length = 1;
  std::vector<int> radices{};
  int rows = 1;
  Walks in{};
  Walks out{};
  Walks bins{};  ///< of a convolution, at the multiply
  int copy_step = 0;
  bool filters = false;  ///< multiplies its output by the pass's spectrum, and conjugates it
  bool zips = false;     ///< see kernels::Zip
  Method pairing = Method::copy;
};

using Chain = std::vector<Link>;

/// How a phase's rows and points relate to those of the next. `flat` goes by the position along the axis.
enum class Handoff { straight, transposed, flat };
Handoff handoff_between(const Link& writer, const Link& reader);

/// Points of shared memory that a line takes while the phase runs.
int work_points(const Link& link);

/// Whether a variant with these factors can be `paired`.
bool can_pair(const Pass& pass, const Factors& factors);

/// Throws InputError when the variant's factors or cluster do not suit the pass.
Chain chain_of(const Pass& pass, const Variant& variant);

/// The largest share of one member that a block transforms in any phase.
int points_per_block(const Chain& chain, int cluster);

/// Elements of device memory per step of a walk, at the input or output of the pass.
std::int64_t address_step(const Pass& pass, const Walk& walk, bool output);

/// A phase with its shape filled in, but not its ports, tables, strides or lanes.
kernels::Phase phase_shape(const Link& link, int cluster);

/// The points that one work item of a step holds.
int step_values(const kernels::Phase& phase, int step);

}  // namespace fftune::passes

#pragma once

// What a pipeline adds to a kernel's description in spec.hpp. NVRTC reads this file too.

#include "fold.hpp"
#include "operands.hpp"
#include "spec.hpp"

namespace fftune::kernels {

constexpr int kMaxSegments = 4;

/// The part of one of the pass's axes that an array holds. The rest reads as zero and is not written.
struct Window {
  int dim = 0;
  long long stride = 0;
  int segments = 0;
  graph::Segment segment[kMaxSegments] = {};
  // These bound a position at compile time, which removes the code for points that are never stored.
  int spread = 0;  ///< the most that a line's members and row add to it
  int last = 0;    ///< the largest
};

/// The rest of a port that is `fused`.
struct Edge {
  bool converts = false;   ///< the array holds the user's type
  bool evaluates = false;  ///< the load or store expression applies
  int windows = 0;
  Window window[2] = {};  ///< the first is along the axis that may be paired or mirrored
  int pair_step = 0;      ///< positions between the two reals of a pair
  /// They are always neighbours at an even address, and move as one. The arrays must be aligned for that.
  bool joint = false;
  Map index[kMaxDims] = {};  ///< along the batch and each axis; for a window's, the position
  bool folded = false;       ///< Folds say where the points lie, in place of the windows' segments
  bool indirect =
      false;             ///< the load expression reads the input itself, and the port's address means nothing
  bool bounded = false;  ///< User::holds says whether an element lies within the output
  /// The output's values read the results in the tile's other rows, so the last phase only copies.
  bool mixes = false;
};

/// The rest of an edge that is `folded`. Arrays have an entry for each window.
struct Folds {
  Fold fold[2] = {};
  int pair_step[2] = {};  ///< positions from a point's real part to its imaginary part
  Map rest;               ///< the address, without the steps along the windows
  Twiddle roots;          ///< of the first fold, by position. With no low bits, the table holds them all
};

/// Where the filter and the spectrum expression apply.
struct Bins {
  int halved = 0;    ///< the dimension that Weights::mirror concerns
  double scale = 1;  ///< makes the bins those of the plain transform
  Map index[kMaxDims] = {};
  bool mixes = false;  ///< the expression reads the tile's other rows, so it applies as a phase reads
};

/// The lines that the last pass leaves in shared memory, for a matrix, overlap-add or a run. Here and below,
/// places in shared memory are in bytes.
struct Kept {
  int elements = 0;  ///< of a line, or 0 if there are none
  int dim = 0;
  bool complex = false;
  int pitch = 0;
  int start = 0;
};

struct Matrix {
  int columns = 0;  ///< the elements of an output's line, or 0 if there is no matrix
  int held = 0;     ///< how many weights of each column are in shared memory
  int bands = 0;
  int weights = 0;
  // How the products are dealt out to the threads.
  int lines_each = 1;
  int column_lanes = 1;
};

/// The first digit counts the frames of a signal, and then some that do not exist.
struct Overlap {
  int hop = 0;  ///< or 0 if there is no overlap-add
  int carries = 0;
};

/// A reduction over the axes of the last pass.
struct Collapse {
  int items = 0;  ///< of a member in the last step, or 0 if there is no such reduction
  int start = 0;  ///< of their totals
};

/// Members that lie side by side in a tile, and are combined. They are the first digit.
struct Run {
  int length = 0;  ///< or 0 if there is no such reduction
  int dim = 0;
};

struct Fusion {
  Edge in;
  Edge out;
  Bins bins;
  bool maximum = false;  ///< of the terms, rather than their sum
  /// The tiles are dealt out from so many parts of the data in turn. Parts that read the same filters or
  /// arrays then run together, and share them in L2.
  int stripes = 1;
  Kept kept;
  Matrix matrix;
  Overlap overlap;
  Collapse collapse;
  Run run;
};

template <class With>
struct ArgumentsWith : Arguments {
  With user;
};

using PipelineArguments = ArgumentsWith<UserArguments>;
using AnySizeArguments = ArgumentsWith<SizedArguments>;

}  // namespace fftune::kernels

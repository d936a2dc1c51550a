#pragma once

// What the extras of a valid pipeline mean.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "problem/layout.hpp"

namespace fftune::detail {

/// Whether it takes more than a Problem to say it.
bool has_extras(const FullProblem& problem);
inline constexpr std::size_t kMostCufftAxes = 3;
/// Whether it can do without a pipeline's machinery: it has no extras, no two elements of its input overlap,
/// and cuFFT can transform its filter.
bool is_bare(const FullProblem& problem);
/// The full-size transform or convolution inside. A pipeline's is packed and out of place.
Problem core_of(const FullProblem& problem);

/// Which positions of a transformed axis an array holds, and where. Position p counts samples, or bins in FFT
/// order, as the bare transform does. Positions in neither piece are zero on the way in, and dropped on the
/// way out.
struct Window {
  struct Piece {
    std::int64_t first = 0;
    std::int64_t end = 0;    ///< equal to `first` if the piece is empty
    std::int64_t shift = 0;  ///< position p is element p + shift of the array
  };
  std::array<Piece, 2> pieces;  ///< ascending; the first is never empty

  /// The element that holds a position, or -1.
  std::int64_t element_at(std::int64_t position) const;
};

/// `dim` is an index into dims_of(). An untransformed one gives the identity.
Window window_of(const FullProblem& problem, Side side, int dim);
/// Whether any axis of that side is padded, cropped or centred.
bool has_window(const FullProblem& problem, Side side);

/// The batch and shape of the problem, or of the one that it is a tile of.
std::vector<std::int64_t> whole_lengths(const FullProblem& problem);
/// For each of dims_of(), what a step along it adds to the number of a member in the whole; 0 if transformed.
std::vector<std::int64_t> member_strides(const FullProblem& problem);
/// Independent transforms: the batch times the untransformed axes.
std::int64_t member_count(const Problem& problem);

/// For each of dims_of(), how many of its entries one run of `reduce` spans. Empty if the runs are no such
/// boxes. The output then has one run in each entry of its batch, and its other untransformed axes are 1.
std::vector<std::int64_t> run_extents(const FullProblem& problem);
/// A part of an untransformed dimension holds whole runs if it is a multiple of this. 0 if no part does.
std::int64_t granule_of(const FullProblem& problem, int dim);
/// The problem with only `length` entries of an untransformed dimension, a multiple of the granule. It keeps
/// the strides that were given, so pass `packed` for a tile that lies in arrays of its own.
FullProblem part_of(const FullProblem& problem, int dim, std::int64_t length, bool packed);

bool takes_filter(const FullProblem& problem);
/// Whether the plan has to transform the filters before it can use them.
bool has_signal_filter(const FullProblem& problem);
/// The transformed axes, the last halved for a real signal.
std::vector<std::int64_t> spectrum_shape(const Problem& problem);
/// The number of filters, then the transformed axes of one as the user gives it.
std::vector<std::int64_t> filter_shape(const FullProblem& problem);
ElementType filter_type(const FullProblem& problem);
/// The forward transform that turns a pipeline's signal filters into spectra.
FullProblem filter_problem(const FullProblem& problem);

bool has_expressions(const FullProblem& problem);
/// Whether the expression holds this identifier, other than as the name of a field.
bool mentions(std::string_view expression, std::string_view name);
/// What an expression's arrays broadcast to, and its indices count in: the whole's batch, then the axes of
/// the input, of the full spectrum, or of the output before it is reduced.
std::vector<std::int64_t> hook_shape(const FullProblem& problem, Hook hook);
/// For each of dims_of(): 0 where the array is broadcast.
std::vector<std::int64_t> array_strides(const FullProblem& problem, const NamedArray& array);
std::size_t bytes_of(const NamedArray& array);

}  // namespace fftune::detail

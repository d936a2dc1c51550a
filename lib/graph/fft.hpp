#pragma once

// What a Problem's transform is, wherever its arrays lie. In names, "cosine" stands for the sine kinds too.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "fftune/problem.hpp"

namespace fftune::detail {

inline constexpr std::size_t kMaxRank = 8;
inline constexpr std::int64_t kMaxTransformedLength = std::int64_t{1} << 32;
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 44;

/// The batch is dimension 0, and axis A of the shape is dimension A + 1.
inline constexpr int kBatchDim = 0;

enum class Side { input, output };

std::int64_t product(std::span<const std::int64_t> numbers);
/// By bisection, the first number before `end` that lacks the property, or else `end`.
std::int64_t first_without(std::int64_t first, std::int64_t end, const auto& property) {
  while (first < end) {
    const std::int64_t middle = first + (end - first) / 2;
    property(middle) ? first = middle + 1 : end = middle;
  }
  return first;
}

/// Throws InputError, naming the cause, unless the sizes, axes and kind make sense and are within the limits.
void validate_fft(const Problem& problem);

/// The transformed axes of the shape, ascending. For r2c and c2r the last is the halved one.
std::vector<int> axes_of(const Problem& problem);
bool is_transformed(const Problem& problem, int dim);
/// The length of each dimension.
std::vector<std::int64_t> lengths_of(const Problem& problem);
/// The same for what that side holds, which may be half a spectrum.
std::vector<std::int64_t> lengths_of(const Problem& problem, Side side);
/// The lengths of the transformed axes.
std::vector<std::int64_t> transformed_shape(const Problem& problem);
/// The same with the last halved for a real signal.
std::vector<std::int64_t> spectrum_shape(const Problem& problem);
/// Points in one transform.
std::int64_t transform_size(const Problem& problem);
/// Independent transforms: the batch times the untransformed axes.
std::int64_t member_count(const Problem& problem);

/// What an unscaled transform and its inverse multiply by: that size, or a cosine transform's periods.
long double period_of(const Problem& problem);
/// The factor that the problem's norm puts on the output.
long double scale_of(const Problem& problem);

/// True for c2r, and for the inverse of a kind that has two directions.
bool is_inverse(const Problem& problem);
/// True for conv and corr, which transform, multiply by a filter, and transform back.
bool convolves(const Problem& problem);
bool is_real_input(const Problem& problem);
bool is_real_output(const Problem& problem);

/// Whether the signal is real, so that only half of its spectrum is computed.
bool has_real_signal(const Problem& problem);
/// Whether one side is such a half spectrum, and whether this one is.
bool has_halved_side(const Problem& problem);
bool is_halved(const Problem& problem, Side side);
/// The dimension that a half spectrum halves.
int halved_dim(const Problem& problem);

/// Bytes of one real number.
std::size_t scalar_bytes(Precision precision);

bool is_cosine(const Problem& problem);

/// The sum that is taken along each transformed axis. It has no direction: the inverse of type 2 is a scaled
/// type 3 and the other way round, and types 1 and 4 are their own.
struct Cosine {
  int type = 2;
  bool sine = false;
  /// As SciPy's `orthogonalize`. An input whose term has the factor 1 rather than 2 is multiplied by sqrt(2),
  /// and an output that the inverse would take so is divided by it.
  bool orthogonal = false;

  /// Of the symmetric signal that `length` samples stand for. A transform and its inverse multiply by it.
  std::int64_t period(std::int64_t length) const {
    if (type != 1) return 2 * length;
    return 2 * (sine ? length + 1 : length - 1);
  }
};

Cosine cosine_of(const Problem& problem);

}  // namespace fftune::detail

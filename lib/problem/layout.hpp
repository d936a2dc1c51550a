#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "problem/cosine.hpp"
#include "problem/full_problem.hpp"

namespace fftune::detail {

inline constexpr std::int64_t kMaxTransformedLength = std::int64_t{1} << 32;
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 44;

/// Index into dims_of() of the batch. Axis A of the shape is dimension A + 1.
inline constexpr int kBatchDim = 0;

enum class Side { input, output };

/// One dimension of a problem's arrays. Strides count elements of that side's type.
struct Dim {
  std::int64_t length = 1;  ///< of the real array on the halved axis
  std::int64_t istride = 0;
  std::int64_t ostride = 0;
  bool transformed = false;
  /// Elements stored along it: length, or length / 2 + 1 on a halved side, or fewer in a pipeline.
  std::int64_t ilength = 1;
  std::int64_t olength = 1;
};

/// Throws InputError, naming the cause, unless the fields make sense and are within the size limits.
/// Everything below expects a valid problem.
void validate(const FullProblem& problem);

/// Validates, and gives the one spelling of the workload: whatever changes nothing is back at its default.
FullProblem canonical(const FullProblem& problem);
inline Problem canonical(const Problem& problem) {
  const FullProblem full = canonical(FullProblem(problem));
  return static_cast<const Problem&>(full);
}

/// The transformed axes of the shape, ascending. For r2c and c2r the last is the halved one.
std::vector<int> axes_of(const Problem& problem);

/// Their lengths.
std::vector<std::int64_t> transformed_shape(const Problem& problem);

/// Points in one transform: the product of the transformed lengths.
std::int64_t transform_size(const Problem& problem);

/// What an unscaled transform and its inverse multiply by: that size, or a cosine transform's periods.
long double period_of(const Problem& problem);

/// The batch, then each axis of the shape, with default strides and in-place padding filled in.
std::vector<Dim> dims_of(const FullProblem& problem);

/// If elements of that side may overlap: a stride, and the larger span of the faster dimensions.
std::optional<std::pair<std::int64_t, std::int64_t>> find_overlap(const FullProblem& problem, Side side);

/// The factor that the problem's norm puts on the output.
long double scale_of(const Problem& problem);

/// True for c2r, and for the inverse of a kind that has two directions.
bool is_inverse(const Problem& problem);

/// True for conv and corr, which transform, multiply by a filter, and transform back.
bool convolves(const Problem& problem);

/// Whether the signal is real, so that only half of its spectrum is computed.
bool has_real_signal(const Problem& problem);

/// Whether one side is such a half spectrum, and whether this one is.
bool has_halved_side(const Problem& problem);
bool is_halved(const Problem& problem, Side side);
/// Index into dims_of() of the axis that a half spectrum halves.
int halved_dim(const Problem& problem);

/// Whether the input must be as it was afterwards.
bool preserves_input(const Problem& problem);

bool is_on_device(const Problem& problem);
bool is_pageable(const Problem& problem);

/// Bytes of one real number.
std::size_t scalar_bytes(Precision precision);

Storage storage_for(Precision precision);
/// Of one real number. It must not be `native`.
std::size_t bytes_of(Storage storage);
std::size_t bytes_of(ElementType type);

/// What the transform itself reads and gives.
bool is_real_input(const Problem& problem);
bool is_real_output(const Problem& problem);
/// What the arrays hold.
ElementType input_type(const FullProblem& problem);
ElementType output_type(const FullProblem& problem);
std::size_t input_element_bytes(const FullProblem& problem);
std::size_t output_element_bytes(const FullProblem& problem);

/// Bytes from the first element to the end of the last. In place, the array needs the larger of the two.
std::size_t input_bytes(const FullProblem& problem);
std::size_t output_bytes(const FullProblem& problem);

/// Of both arrays, or of the one in place.
std::size_t array_bytes(const FullProblem& problem);

/// Bytes read plus bytes written if data crosses memory once; gaps between elements are not counted.
std::size_t bytes_moved(const FullProblem& problem);

/// The usual nominal count: 5 N log2 N a complex transform, half that for real data, two transforms for conv.
double flops_of(const FullProblem& problem);

}  // namespace fftune::detail

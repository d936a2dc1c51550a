#pragma once

// Where the input and the output lie.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "graph/description.hpp"

namespace fftune::detail {

/// One dimension of the input and the output. Strides count elements of that side's type.
struct Dim {
  std::int64_t length = 1;  ///< of the real array on the halved axis
  std::int64_t istride = 0;
  std::int64_t ostride = 0;
  bool transformed = false;
  /// Elements stored along it: length, or length / 2 + 1 on a halved side, or fewer in a pipeline.
  std::int64_t ilength = 1;
  std::int64_t olength = 1;
};

/// The batch, then each axis of the shape.
std::vector<Dim> dims_of(const Description& problem);
/// For each dimension, how many elements a value is worked out at.
std::vector<std::int64_t> elements_of(const Description& problem, const Stage& stage);
std::vector<std::int64_t> elements_of(const Description& problem, const Write& write);
/// Of the first stage, or of the first write.
std::vector<std::int64_t> elements_of(const Description& problem, Side side);
/// Whether that side holds fewer elements than the transform has positions.
bool is_partial(const Description& problem, Side side);
/// That side's map of a dimension, with a segment even where it changes nothing.
AxisMap segments_of(const Description& problem, Side side, int dim);

std::vector<std::int64_t> packed_strides(const std::vector<std::int64_t>& shape);
/// Of whole members, one after another and without gaps.
std::vector<std::int64_t> strides_by_member(const Problem& fft, const std::vector<std::int64_t>& shape);
/// The transform of some axes, in place on an array with the extents and strides of one side of the problem.
Problem within_side(const Problem& problem, Side side, std::vector<int> axes);

/// Works out the untransformed lengths of the input and the outputs, gives the first two these strides, and
/// resets whatever changes nothing. Empty strides are as in a Problem. Throws InputError unless the layout is
/// valid.
void lay_out(Description& problem, const std::vector<std::int64_t>& istrides = {},
             const std::vector<std::int64_t>& ostrides = {});
/// That side's strides, or nothing if they are the default.
std::vector<std::int64_t> unusual_strides(const Description& problem, Side side);
bool has_unusual_strides(const Description& problem);

/// If its elements may overlap: a stride, and the larger span of the faster dimensions.
std::optional<std::pair<std::int64_t, std::int64_t>> find_overlap(const Tensor& tensor);
/// Whether their extents could meet while their elements do not.
bool may_interleave(const Tensor& one, const Tensor& other);

std::size_t input_element_bytes(const Description& problem);
std::size_t output_element_bytes(const Description& problem);
/// Of the input and the outputs, or of the one array in place.
std::size_t array_bytes(const Description& problem);
/// Bytes read plus bytes written if data crosses memory once; gaps between elements are not counted.
std::size_t bytes_moved(const Description& problem);

/// The usual nominal count: 5 N log2 N for each complex transform, and half that for real data.
double flops_of(const Description& problem);

}  // namespace fftune::detail

#pragma once

// Between what is said of the input or the output, and its tensor and index map.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/description.hpp"

namespace fftune::detail {

/// What lies beyond a signal's ends, as in NumPy's `pad`.
enum class Pad : std::uint8_t { zero, reflect, edge, wrap };

/// A list has a value for each transformed axis, in ascending order of the axes. An empty one says nothing.
struct EndDraft {
  std::vector<std::int64_t> sizes{};  ///< from= or to=
  std::vector<std::int64_t> offsets{};
  bool shift = false;
  std::optional<Storage> storage{};
  Pad pad = Pad::zero;
  std::vector<std::int64_t> rolls{};
  /// A map that words cannot say. For an axis that has segments here, only its size counts beside them.
  std::vector<AxisMap> segments{};
  /// ishape= or oshape=: the array's own axes after the batch, however many.
  std::vector<std::int64_t> shape{};
};

struct MappedEnd {
  IndexMap map;
  std::vector<std::int64_t> elements;  ///< as elements_of() gives them
  bool is_shifted = false;
};

/// Throws InputError.
MappedEnd end_from(const Description& problem, Side side, const EndDraft& end);
/// The input or an output that holds these elements, or has the shape that `end` gives. lay_out() must
/// follow.
Tensor tensor_for(const Description& problem, Side side, const EndDraft& end,
                  std::vector<std::int64_t> elements, int hidden_axes);
/// For a tensor with a shape of its own, a stride for each of the dimensions that tensor_for() adds.
std::vector<std::int64_t> all_strides(std::vector<std::int64_t> strides, const EndDraft& end,
                                      const Tensor& tensor);
/// For a signal of `length` elements from `offset` on, up to a length beyond it on either side.
AxisMap padded(std::int64_t length, std::int64_t offset, Pad pad);
/// Throws InputError unless those segments hold so many positions before the signal and after it.
void validate_padding(std::int64_t length, std::int64_t before, std::int64_t after, Pad pad);

/// The least that says the input or the first output again.
EndDraft end_of(const Description& problem, Side side);
/// For a key: the side's segments as a word, unless `end` gives exactly those.
std::string unsaid_map(const Description& problem, Side side, const EndDraft& end);

/// `sizes`, or `full` if there are none. Throws InputError, which names the word, unless they lie within it.
std::vector<std::int64_t> sizes_within(const std::vector<std::int64_t>& sizes,
                                       const std::vector<std::int64_t>& full, const std::string& name);

}  // namespace fftune::detail

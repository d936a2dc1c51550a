#pragma once

// Between what is said of the input or the output, and its tensor and index map.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/description.hpp"

namespace fftune::detail {

/// A list has a value for each transformed axis, in ascending order of the axes. An empty one says nothing.
struct EndDraft {
  std::vector<std::int64_t> sizes{};  ///< from= or to=
  std::vector<std::int64_t> offsets{};
  bool shift = false;
  std::optional<Storage> storage{};
  bool reflects = false;  ///< an input is padded with its mirror image, not with zeros
};

/// For a side that is still that of the bare transform. lay_out() must follow. Throws InputError.
void shape_end(Description& problem, Side side, const EndDraft& end);
/// The least that says the side again.
EndDraft end_of(const Description& problem, Side side);
/// For a key: the side's segments as a word, unless `end` gives exactly those.
std::string unsaid_map(const Description& problem, Side side, const EndDraft& end);

/// `sizes`, or `full` if there are none. Throws InputError, which names the word, unless they lie within it.
std::vector<std::int64_t> sizes_within(const std::vector<std::int64_t>& sizes,
                                       const std::vector<std::int64_t>& full, const std::string& name);

}  // namespace fftune::detail

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fftune::passes {

/// How one axis, or a plane of two, gets through the chip.
struct Leg {
  enum class Kind {
    line,       ///< one pass. With pieces, a real axis lies on the chip as a plane of them
    plane,      ///< one pass for this axis and another, or its first piece. A second piece takes one more
    twins,      ///< one pass for a real axis of odd length, with two lines to a complex FFT
    split,      ///< a pass for each piece of the length
    bluestein,  ///< a padded convolution, with passes down and up its pieces
    rader,      ///< likewise, of a prime length less one
    reduce,     ///< no axis: a pipeline's reduction, with the values that each of its passes combines
  };

  Kind kind = Kind::line;
  std::vector<int> pieces{};
  int axis = -1;    ///< of the shape; by default, the last that no earlier leg took
  int across = -1;  ///< likewise, a plane's second axis
};

/// Legs in the order of a forward transform, written as `line,split:128x64`, `plane@2+0,line` or
/// `line@0,line,reduce:16`.
using Route = std::vector<Leg>;

/// Whether it ends in a `reduce` without pieces. A tile of the last pass then holds whole runs side by side.
inline bool is_abreast(const Route& route) {
  return route.back().kind == Leg::Kind::reduce && route.back().pieces.empty();
}

Route parse_route(std::string_view text);
std::string route_text(const Route& route);

}  // namespace fftune::passes

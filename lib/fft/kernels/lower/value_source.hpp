#pragma once

// Prints a description's values, and the places of their reads and writes, as CUDA for device/end.cuh.

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fft/kernels/lower/call_sizes.hpp"

namespace fftune::passes {

/// Of one stored number.
const char* type_name(detail::ElementType type);
/// The call's scalar of that number, as a leaf of that type reads it.
std::string scalar_read(int which, graph::Type type);

/// A read or a write of an array. It finds its parts in any problem of the family.
struct Access {
  std::function<const detail::Tensor&(const detail::Description&)> tensor;
  /// If unset, the element's own indices.
  std::function<const detail::Coordinates&(const detail::Description&)> coordinates{};
  bool is_operand = false;  ///< or else the array of a tile starts at that tile
};

/// The statements see the value that comes in as `x`, its Place as `at`, and the call's arguments as `with`.
class ValuePrinter {
 public:
  ValuePrinter(const detail::Description& problem, CallSizes& sizes) : problem_(problem), sizes_(sizes) {}

  /// `static Complex<Real> NAME(Complex<Real> x, Place at, const With& with)`. A real value has no imaginary
  /// part. `at` counts in the problem itself, also if that is a tile.
  std::string function(std::string_view name, graph::NodeId value);
  /// `load`, which reads the input itself if `indirect`. For a problem that has_frames(), also `lies_inside`
  /// and `load_inside`.
  std::string load_functions(bool indirect);

  /// The start of a function whose last parameters are `at` and `with`.
  static std::string head(std::string_view result, std::string_view name, std::string_view parameters);
  /// They first make `at` count in the whole problem.
  graph::CudaSource statements(std::span<const graph::NodeId> values);
  /// The value of that name as a Complex<Real>.
  std::string as_complex(graph::NodeId value, const std::string& name) const;
  /// A Spot, from the Place of that name.
  std::string spot(const Access& access, std::string_view place, std::span<const std::string> gathers = {});
  /// Whether the array holds the Place of that name.
  std::string is_held(const Access& access, std::string_view place);
  /// An int or a literal.
  std::string size(CallSizes::Size of);

 private:
  std::string function(std::string_view name, graph::NodeId value, const std::string& start);
  std::string leaf(const graph::Node& node, std::span<const std::string> gathers);
  std::string member_number();
  std::string filter_read(graph::Type type);
  std::string read(const Access& access, const std::string& array, graph::Type type);
  std::string view_read(const graph::Node& node, std::span<const std::string> gathers);
  /// Whether the coordinate needs its segments here.
  bool is_followed(const detail::Coordinate& at) const;
  /// The offset and the strides of what is not followed.
  std::string affine_part(const Access& access);
  /// The calls that take a Spot along the other coordinates.
  std::string followed_part(const Access& access, std::string_view place,
                            std::span<const std::string> gathers);
  std::string position(const Access& access, std::size_t c, std::string_view place, bool of_line);
  std::string inside_test();

  const detail::Description& problem_;
  CallSizes& sizes_;
  bool is_inside_ = false;  ///< while it prints `load_inside`
};

/// Whether the first stage reads frames of a signal whose ends need care. Most frames lie inside, where they
/// need none.
bool has_frames(const detail::Description& problem);

/// Whether indices need 64 bits.
bool has_wide_indices(const detail::Description& problem);

}  // namespace fftune::passes

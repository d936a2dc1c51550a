#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "fft/copy/view.hpp"
#include "fftune/recipe.hpp"

namespace fftune::detail {

/// One member of a problem as two passes that can each be tiled: the rows, which are all transformed
/// axes but the first, and the columns. Between them lies the middle array, which is complex. Its first
/// columns stay on the device, and the others wait in the output.
class Split {
 public:
  /// For a plain transform of two or more axes, with data on the host. `is_swapped` takes the columns first,
  /// if can_swap(). The columns that stay on the device are then never written to the host in short runs.
  explicit Split(const Problem& problem, bool is_swapped = false);

  /// Whether the passes are the same problems in either order.
  static bool can_swap(const Problem& problem) { return problem.inplace && !has_halved_side(problem); }
  /// Whether any columns are worth keeping on the device.
  bool keeps_columns(std::size_t budget) const;

  const Problem& problem() const noexcept { return problem_; }
  /// In the order that they run: c2r takes the columns first.
  const std::array<Problem, 2>& passes() const noexcept { return passes_; }
  std::size_t column_pass() const noexcept { return is_swapped_ || is_halved(problem_, Side::input) ? 0 : 1; }

  std::int64_t columns() const;
  /// Of the middle array on the device. Never 0 for c2r out of place, whose output is too small for it.
  std::size_t device_bytes(std::int64_t resident) const;
  /// The most columns that stay within `room`, which is at least device_bytes(0).
  std::int64_t resident_within(std::size_t room) const;
  /// The share of a budget that the passes may take for their tiles.
  std::size_t budget_for_passes(std::size_t budget) const;

  /// The middle array of the member whose output is at `out`.
  Views middle(void* out, Location out_at, void* device, std::int64_t resident) const;

  /// Such as `strategy=split resident=900 rows.tile=16 ... columns.tile=1024 ...`.
  Recipe recipe(const std::array<Recipe, 2>& passes, std::int64_t resident) const;
  Recipe pass_recipe(const Recipe& whole, std::size_t pass) const;

 private:
  /// The middle array's pieces: resident, too large for the output, and in the output.
  std::array<View, 3> pieces(const View& whole, std::int64_t resident) const;
  std::string prefix(std::size_t pass) const { return pass == column_pass() ? "columns." : "rows."; }

  Problem problem_;
  bool is_swapped_;
  std::array<Problem, 2> passes_;
  int column_dim_;
  int halved_dim_;
  View whole_;  ///< the middle array, with the strides that it has in the output
};

}  // namespace fftune::detail

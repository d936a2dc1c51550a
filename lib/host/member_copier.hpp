#pragma once

#include <cstdint>
#include <vector>

#include "host/convert.hpp"
#include "problem/extras.hpp"

namespace fftune::detail::host {

/// A packed batch of the problem's members over its transformed axes alone, in place, without extras.
Problem flat_problem(const Problem& problem);

/// Copies between one of a pipeline's arrays and whole members as flat_problem() lays them out, a row at a
/// time. It pads, crops, centres and converts.
class MemberCopier {
 public:
  /// `flat` is how the whole members hold their numbers.
  MemberCopier(const FullProblem& problem, Side side, Storage flat);

  /// Rows in a whole member, and the real numbers that each takes with and without its padding.
  std::int64_t rows() const { return rows_; }
  std::int64_t row_pitch() const { return pitch_; }
  std::int64_t row_numbers() const { return line_.length * parts_; }

  /// Writes the whole row.
  void gather(const void* input, std::int64_t member, std::int64_t row, std::byte* flat_row) const;
  /// With `reduce`, `member` counts runs.
  void scatter(const std::byte* flat_row, std::int64_t member, std::int64_t row, void* output) const;
  /// False if a crop drops all of the row.
  bool is_stored(std::int64_t row) const { return start_of(0, row) >= 0; }

 private:
  struct Axis {
    std::int64_t length = 1;
    std::int64_t stride = 0;  ///< in bytes, in the pipeline's array
    Window window = {{Window::Piece{0, 1, 0}, Window::Piece{}}};
  };

  /// In bytes, or -1 if the array lacks the row.
  std::int64_t start_of(std::int64_t member, std::int64_t row) const;

  Axis line_;                  ///< the last transformed axis
  std::vector<Axis> outer_;    ///< the other transformed axes, fastest first
  std::vector<Axis> members_;  ///< the rest, likewise
  std::int64_t rows_ = 1;
  std::int64_t parts_;
  std::int64_t flat_element_bytes_;
  std::int64_t pitch_;
  Converter convert_;
};

}  // namespace fftune::detail::host

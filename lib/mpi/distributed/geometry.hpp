#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "fftune/distributed.hpp"

namespace fftune::mpi::detail {

struct Interval {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// The `index`th run of `size` in `whole`. Late ones are short or empty.
Interval run_in(Interval whole, std::int64_t size, std::int64_t index);

/// The two ways in which the ranks hold the data.
enum class Split { rows, columns };

inline Split other_than(Split split) { return split == Split::rows ? Split::columns : Split::rows; }

/// The transforms that a rank does on its rows or its columns.
struct LocalWork {
  Problem problem;
  std::int64_t members_each = 1;  ///< of the batch, in one row or column
};

/// Who holds what. The complex array is seen as a matrix: its rows are axis 0, its columns axis 1, and in 3D
/// each cell is a line along axis 2. Split by rows, a rank has whole rows, in the caller's arrays. Split by
/// columns, it has a narrower matrix of the full height, in the plan's work array.
class Geometry {
 public:
  /// Throws InputError for a problem that cannot be distributed.
  Geometry(const Problem& problem, Transposed transposed, int rank, int ranks);

  const Problem& problem() const { return problem_; }
  Transposed transposed() const { return transposed_; }
  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  /// The problem's text, and the transposed side.
  std::string text() const;

  /// Rows or columns in all, and the most that a rank has.
  std::int64_t length(Split split) const;
  std::int64_t most(Split split) const;
  Interval range_of(Split split, int rank) const;
  Interval own(Split split) const { return range_of(split, rank_); }
  std::size_t cell_bytes() const;
  std::size_t own_bytes(Split split) const;
  Slabs slabs() const;

  /// On a single rank the splits are alike, so the rows are transformed into the work array or out of it.
  bool has_exchange() const { return ranks_ > 1; }
  /// Whether one local plan does it all, with no work array.
  bool is_local() const { return !has_exchange() && transposed_ == Transposed::none; }
  /// Otherwise the columns are transformed first: c2r must end on its halved axis.
  bool has_rows_first() const { return problem_.kind != Kind::c2r && transposed_ != Transposed::input; }
  /// Only where own(split) is not empty.
  LocalWork local_work(Split split) const;
  /// Bytes that all ranks together send in one transform.
  std::size_t exchanged_bytes() const;

 private:
  std::int64_t complex_length(std::size_t axis) const;
  std::int64_t cell_elements() const;
  Problem row_problem() const;
  LocalWork column_work() const;

  Problem problem_;
  Transposed transposed_;
  int rank_;
  int ranks_;
};

}  // namespace fftune::mpi::detail

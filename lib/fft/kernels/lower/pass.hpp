#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "fft/kernels/device/fusion.hpp"
#include "fft/kernels/lower/tables.hpp"
#include "graph/description.hpp"

namespace fftune::passes {

/// All but the input and output are parts of the scratch. `spectrum` holds the data between axes, `temporary`
/// one axis between its passes, and the last two a reduction between its passes.
enum class Array { spectrum, temporary, partials, more_partials, input, output };
constexpr std::size_t kScratchArrays = 4;

/// What one step along an index adds to each of a port's maps.
struct Increments {
  std::int64_t address = 0;
  std::int64_t position = 0;
  std::int64_t twiddle_left = 0;
  std::int64_t twiddle_right = 0;
  std::int64_t origin = 0;
  std::int64_t index = 0;  ///< along Index::dim

  bool operator==(const Increments&) const = default;
};

/// One of the loops that a pass stands for.
struct Index {
  std::int64_t extent = 1;  ///< on a halved axis, of the real array
  Increments in;
  Increments out;
  std::int64_t spectrum = 0;  ///< step in the table that the bins are multiplied by
  /// The problem's dimension that it runs along, where a pipeline needs to know; or -1.
  int dim = -1;
  std::int64_t bin = 0;   ///< step along it in the spectrum
  bool is_piece = false;  ///< it counts the pieces of a run that are reduced apart
  /// If set, it counts so many real lines two at a time. Its steps are still those of one line.
  std::int64_t twin_lines = 0;
  /// Set if a call may change its extent, which is then that side's along `dim`.
  std::optional<detail::Side> sized_by{};
};

/// `extent` steps, each of which is `count` of the index's.
Index every(const Index& index, std::int64_t count, std::int64_t extent);

/// Every FFT is a forward one: an inverse runs on conjugated data, and a convolution leaves its result
/// conjugated. Real jobs treat the first axis, of even length, as pairs.
enum class Job { fft, convolve, real_forward, real_inverse, real_convolve };

inline bool is_real(Job job) { return job != Job::fft && job != Job::convolve; }

/// One trip through device memory: what a kernel must do, whichever way it does it.
struct Pass {
  Precision precision = Precision::f32;
  Job job = Job::fft;
  /// The one or two that are transformed on the chip. If it mixes members, the second is theirs instead.
  std::vector<Index> axes;
  std::vector<Index> members;  ///< the others, fastest first
  int batch_digit = 0;         ///< the member index that holds the batch, as its slowest part
  std::int64_t batch = 1;      ///< the problem's
  int existing = 0;            ///< if set, only so many of the fastest member exist
  /// The slowest members as they were before any were merged, slowest first. Each is a whole dimension.
  std::vector<Index> outer{};
  std::array<bool, 2>
      in_l2{};  ///< whether its input and its output are shared with a pass of the same kernel

  Array source = Array::input;
  Array target = Array::output;
  Array origin_source = Array::input;
  Array origin_target = Array::output;
  // Their maps are empty: those depend on how the kernel divides the axes.
  kernels::Port in{};
  kernels::Port out{};
  kernels::Weights spectrum{};
  kernels::Origin origin{};
  TableSet tables{precision};

  /// Set if the pass does more of this pipeline than its FFTs, or has a folded edge.
  std::shared_ptr<const detail::Description> pipeline{};
  kernels::Fusion fusion{};  ///< without its maps too
  Index term{};              ///< the members that a thread combines, which are not among `members`
  std::int64_t span = 1;     ///< the terms of all pieces together
  double totals = 1;  ///< the complex values that a thread keeps over its terms, for each that it ends with
  /// The equal parts of the members that read the same large filters or arrays.
  std::int64_t repeats = 1;

  /// A step beside the FFT of the last of `axes`: for twins, or for a cosine transform.
  std::optional<kernels::Method> twist{};

  // For cosine transforms.
  std::array<kernels::Folds, 2> folds{};  ///< of the input and the output, without maps and tables
  /// Set for the end that has the samples of a whole line. Staged, it moves them in the array's own order, by
  /// this fold.
  std::array<std::optional<kernels::Fold>, 2> in_order{};
  bool negates_odd_samples = false;  ///< as they are staged one by one
};

/// Whether that end can.
inline bool can_stage_in_order(const Pass& pass, bool output) {
  return pass.in_order.at(output ? 1 : 0).has_value();
}
/// See kernels::Phase::rotations.
inline bool rotates_bins(const Pass& pass) {
  return is_real(pass.job) && (pass.in_order[0] || pass.in_order[1]);
}

/// Whether its two axes are the pieces of one.
inline bool is_split_line(const Pass& pass) {
  return pass.axes.size() == 2 && pass.axes[0].dim == pass.axes[1].dim;
}

inline bool mixes_members(const Pass& pass) { return pass.fusion.bins.mixes || pass.fusion.out.mixes; }
/// Whether it transforms two axes.
inline bool is_plane(const Pass& pass) { return pass.axes.size() == 2 && !mixes_members(pass); }

inline bool is_joined(const Pass& pass) { return pass.in_l2[0] || pass.in_l2[1]; }
inline bool is_for_any_size(const Pass& pass) { return pass.pipeline && pass.pipeline->any_size; }
inline bool has_matrix(const Pass& pass) { return pass.fusion.matrix.columns != 0; }
inline bool keeps_lines(const Pass& pass) { return pass.fusion.kept.elements != 0; }
/// Each block then does some work once, whatever its tiles.
inline bool loops_over_lines(const Pass& pass) { return keeps_lines(pass) && !pass.out.abreast; }
inline bool combines_members(const Pass& pass) { return pass.term.extent > 1 || pass.out.abreast; }
inline bool has_epilogue(const Pass& pass) { return keeps_lines(pass) || pass.out.collapses; }
inline bool takes_partials(const Pass& pass) {
  return pass.source == Array::partials || pass.source == Array::more_partials;
}
inline bool has_twins(const Pass& pass) { return pass.twist && kernels::has_twins(*pass.twist); }

bool applies_user_spectrum(const Pass& pass);
/// Of one real number in the array at that end.
int stored_bytes(const Pass& pass, bool output);

std::int64_t member_count(const Pass& pass);

/// The length of the complex FFT along one of the pass's axes.
std::int64_t fft_length(const Pass& pass, std::size_t axis);

/// Puts the members in memory order. The first must be the batch.
void sort_members(Pass& pass);
/// The same where the order of the dimensions decides: for any size, and for overlap-add.
void sort_members_by_dim(Pass& pass);
/// Fills in `outer`.
void note_outer_members(Pass& pass);
/// Then makes one index of those that form one run.
void merge_members(Pass& pass);
/// Where it writes columns of rows that are padded to cache lines, pads the fastest member likewise. Tiles
/// would otherwise drift across the lines from row to row.
void align_columns(Pass& pass);

}  // namespace fftune::passes

#include "advisor/model.hpp"

#include <algorithm>
#include <cmath>

#include "advisor/cufft_model.hpp"
#include "graph/layout.hpp"

namespace fftune::detail::advisor {
namespace {

/// Above these, each library turns to Bluestein's algorithm.
constexpr int kOwnLargestRadix = 61;
constexpr int kFftwLargestRadix = 13;

Cost own_cost(const ModelAxis& axis) {
  constexpr double kBlockBytes = 224000;
  constexpr double kColumnsInBlock = 4;
  const Length& length = axis.length;
  const bool is_padded = length.largest_prime > kOwnLargestRadix;
  const double held = axis.bytes * (is_padded ? 2 : 1) * (axis.is_contiguous ? 1 : kColumnsInBlock);
  const int passes = 1 + static_cast<int>(held > kBlockBytes) + static_cast<int>(held > kBlockBytes * 2048);
  if (is_padded) return passes == 1 ? Cost{1, 2.3} : Cost{2 * passes - 1, 3.0 * passes};
  // Large radices cost arithmetic, and a block that fills its SM cannot overlap loading with computing.
  const double arithmetic = 0.01 * length.odd_factors + 0.006 * static_cast<double>(length.largest_prime);
  const double crowding = passes == 1 ? 0.15 * held / kBlockBytes : 0.05;
  const bool is_odd_real = axis.is_halved && length.twos == 0;
  return {passes, passes * (1 + arithmetic + crowding) * (is_odd_real ? 1.5 : 1)};
}

Cost fftw_cost(const ModelAxis& axis) {
  const Length& length = axis.length;
  const double stages = std::log2(static_cast<double>(length.points)) / 4;
  if (length.largest_prime > kFftwLargestRadix) return {1, 5 * stages};
  const double unevenness = 0.05 * length.odd_factors + 0.02 * static_cast<double>(length.largest_prime);
  return {1, stages * (1 + unevenness) * (length.twos == 0 ? 1.5 : 1)};
}

bool is_plane_on_chip(const Length& rows, const Length& columns, double bytes_per_point) {
  constexpr double kClusterBytes = 256 * 256 * 8;
  return std::max(rows.largest_prime, columns.largest_prime) <= kOwnLargestRadix &&
         static_cast<double>(rows.points * columns.points) * bytes_per_point <= kClusterBytes;
}

double element_bytes(const Problem& problem) {
  return static_cast<double>(scalar_bytes(problem.precision) * (!has_real_signal(problem) ? 2 : 1));
}

}  // namespace

Model::Model(Library library, const Problem& variant)
    : library_(library),
      variant_(variant),
      ends_contiguous_(axes_of(variant).back() + 1 == std::ssize(variant.shape)),
      bytes_per_point_(element_bytes(variant) / static_cast<double>(transform_size(variant))) {
  for (const std::int64_t length : variant.shape) bytes_per_point_ *= static_cast<double>(length);
}

int Model::largest_prime() const { return library_ == Library::fftune ? kOwnLargestRadix : 13; }

Cost Model::axis_cost(const Length& length, bool is_contiguous) const {
  if (length.points == 1) return {};
  const bool is_halved = is_contiguous && has_real_signal(variant_);
  const std::size_t point_bytes = scalar_bytes(variant_.precision) * (is_halved && length.twos > 0 ? 1 : 2);
  const ModelAxis axis = {length, variant_.precision, is_contiguous, is_halved,
                          static_cast<double>(length.points * point_bytes)};
  if (library_ == Library::fftw) return fftw_cost(axis);
  const Cost cufft = cufft_cost(axis);
  const Cost own = own_cost(axis);
  return library_ == Library::cufft || cufft.copies < own.copies ? cufft : own;
}

Cost Model::cost(std::span<const Length> lengths) const {
  const std::size_t rank = lengths.size();
  const bool joins_last_two = library_ == Library::fftune && rank > 1 && ends_contiguous_ &&
                              is_plane_on_chip(lengths[rank - 2], lengths[rank - 1], element_bytes(variant_));
  Cost total;
  for (std::size_t i = 0; i < rank; ++i) {
    const Cost axis = axis_cost(lengths[i], ends_contiguous_ && i + 1 == rank);
    total.passes += axis.passes;
    total.copies += axis.copies;
  }
  // Rows that are not a multiple of 32 bytes leave the columns unaligned.
  if (rank > 1 && !has_real_signal(variant_) && lengths.back().twos < 2)
    total.copies += lengths.back().twos == 0 ? 0.4 : 0.2;
  if (joins_last_two && total.passes > 1) total = {total.passes - 1, total.copies - 0.9};
  if (convolves(variant_)) {
    const int extra = library_ == Library::fftune ? -1 : 1;  // the product is fused, or is a pass of its own
    total = {2 * total.passes + extra, 2 * total.copies + extra};
  }
  return {std::max(total.passes, 1), std::max(total.copies, 1.0)};
}

double Model::transform_ms(std::span<const Length> lengths) const {
  // An H100's, and a typical CPU's. Only their ratio bears on the ranking.
  const double copied_bytes_per_ms = library_ == Library::fftw ? 5e6 : 1.5e9;
  const double launch_ms = library_ == Library::fftw ? 1e-4 : 3e-3;
  double bytes = bytes_per_point_;
  for (const Length& length : lengths) bytes *= static_cast<double>(length.points);
  const Cost total = cost(lengths);
  return total.copies * bytes / copied_bytes_per_ms +
         total.passes * launch_ms / static_cast<double>(variant_.batch);
}

std::vector<Length> lengths_of(const Problem& problem) {
  std::vector<Length> lengths;
  for (const int axis : axes_of(problem)) lengths.push_back(factorise(problem.shape[axis]));
  return lengths;
}

std::size_t estimated_workspace(Library library, const Problem& problem) {
  const std::vector<Length> lengths = lengths_of(problem);
  if (Model(library, problem).cost(lengths).passes <= std::ssize(lengths)) return 0;
  const bool is_padded =
      std::ranges::max(lengths, {}, &Length::largest_prime).largest_prime > kCufftLargestRadix;
  const std::size_t spectrum = std::max(problem.input_bytes(), problem.output_bytes());
  // Only cuFFT needs room for the whole batch at once.
  return spectrum / (library == Library::cufft ? 1 : problem.batch) * (is_padded ? 4 : 1);
}

}  // namespace fftune::detail::advisor

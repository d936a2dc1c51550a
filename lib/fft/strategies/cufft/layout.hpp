#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "fft/copy/box.hpp"
#include "graph/layout.hpp"

namespace fftune::detail {

/// One unscaled transform between two strided arrays. `dims` starts with the batch.
struct StridedFft {
  Kind kind = Kind::c2c;
  Precision precision = Precision::f32;
  bool inverse = false;
  bool inplace = false;
  std::vector<Dim> dims;

  std::int64_t input_element() const;
  std::int64_t output_element() const;
};

/// An FFT in the terms of cufftMakePlanMany64.
struct CufftLayout {
  StridedFft fft;
  std::vector<long long> n;
  std::vector<long long> inembed;  ///< both empty for cuFFT's basic layout
  std::vector<long long> onembed;
  long long istride = 1;
  long long ostride = 1;
  Dim repeat;  ///< cuFFT's batch
  Dim loop;    ///< one call for each index
  bool loops_over_batch = false;
  bool is_patient = false;  ///< cuFFT may take longer to plan, and link a kernel for this very size

  /// cuFFT's batch, and the number of calls, for so many members.
  std::int64_t repeats(std::int64_t batch) const;
  std::int64_t calls(std::int64_t batch) const;

  /// cuFFT may transform two real rows of odd length as one complex row, even rows of two members. A NaN or a
  /// huge value in one then spoils the other. This makes a call for each member where that could happen.
  /// False if that would be too slow.
  bool keep_members_apart();

  /// cuFFT wants real arrays aligned like complex ones. Those that are not go through a buffer, in chunks.
  bool may_bounce() const { return fft.kind != Kind::c2c && !fft.inplace; }
  std::int64_t bounce_repeats() const;
  std::size_t bounce_bytes() const;
  /// The real elements of so many repeats, with the same strides on both sides.
  Box real_box(std::int64_t count) const;
};

/// Above this, a bounce buffer holds one transform.
inline constexpr std::size_t kBounceBytes = std::size_t{4} << 20;

/// cuFFT then needs large tables, and planning it breaks any capture that is under way.
bool has_large_prime_factor(std::int64_t length);

/// Nothing when cuFFT cannot address the arrays in a few calls.
std::optional<CufftLayout> cufft_layout(const StridedFft& fft);

}  // namespace fftune::detail

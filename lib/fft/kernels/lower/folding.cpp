#include "fft/kernels/lower/folding.hpp"

#include <algorithm>
#include <numbers>
#include <ranges>
#include <utility>

namespace fftune::passes {
namespace {

using detail::Cosine;
using kernels::Fold;
using kernels::SignedSegment;

constexpr double kRootOfTwo = std::numbers::sqrt2;

template <class Change>
Fold with_segments(Fold fold, Change change) {
  for (SignedSegment& segment : fold.real) change(segment);
  for (SignedSegment& segment : fold.imaginary) change(segment);
  return fold;
}

Fold reversed(const Fold& fold, std::int64_t length) {
  return with_segments(fold, [&](SignedSegment& segment) {
    segment.start = length - 1 - segment.start;
    segment.step = -segment.step;
  });
}

/// The even samples, and then the odd ones backwards (Makhoul, 1980).
Fold reordered_samples(std::int64_t n, int odd_sign) {
  const std::int64_t evens = (n + 1) / 2;
  return {.real = {{{0, evens, 0, 2}}, {{evens, n, 2 * n - 1, -2}, odd_sign}}, .positions = n};
}

/// Type 1 is the FFT of the signal followed by its mirror image.
Folding first_type(const Cosine& cosine, std::int64_t n) {
  const std::int64_t period = cosine.period(n);
  Folding folding{Kind::r2c, period, {.positions = period}, {.positions = period / 2 + 1}};
  if (cosine.sine) {
    folding.in.real[0] = {{1, n + 1, -1}};
    folding.in.real[1] = {{n + 2, period, period - 1, -1}, -1};
    folding.out.imaginary[0] = {{1, n + 1, -1, 1}, -1};
    return folding;
  }
  folding.in.real[0] = folding.out.real[0] = {{0, n}};
  folding.in.real[1] = {{n, period, period, -1}};
  folding.in.weighted = folding.out.weighted = n - 1;
  folding.in.weight = cosine.orthogonal ? kRootOfTwo : 1;
  folding.out.weight = 1 / folding.in.weight;
  return folding;
}

// A sine transform of type 2 or 4 is the cosine transform of the signal with its odd samples negated,
// backwards.

Folding second_type(const Cosine& cosine, std::int64_t n) {
  const Fold bins{.real = {{{0, n / 2 + 1}}},
                  .imaginary = {{{1, (n + 1) / 2, n, -1}, -1}},
                  .positions = n / 2 + 1,
                  .length = n,
                  .frequency = 2,
                  .weight = cosine.orthogonal ? 1 / kRootOfTwo : 1};
  return {Kind::r2c, n, reordered_samples(n, cosine.sine ? -1 : 1), cosine.sine ? reversed(bins, n) : bins,
          2};
}

/// Type 2, run backwards.
Folding third_type(const Cosine& cosine, std::int64_t n) {
  const Folding forward = second_type(cosine, n);
  Folding folding{Kind::c2r, n, forward.out, forward.in};
  folding.in.imaginary[0].end = folding.in.positions;
  folding.in.frequency = -folding.in.frequency;
  folding.in.weight = 1 / folding.in.weight;
  return folding;
}

/// The elements of type 2's output, or of type 3's input.
Fold whole_bins(const Cosine& cosine, std::int64_t n) {
  Fold bins = cosine.sine ? reversed(unfolded(n), n) : unfolded(n);
  if (cosine.orthogonal) bins.weight = cosine.type == 2 ? 1 / kRootOfTwo : kRootOfTwo;
  return bins;
}

Folding fourth_type(const Cosine& cosine, std::int64_t n) {
  const int odd_sign = cosine.sine ? -1 : 1;
  Folding folding{Kind::c2c, n % 2 == 0 ? n / 2 : n};
  if (n % 2 == 0) {
    folding.in = {.real = {{{0, n / 2, 0, 2}}},
                  .imaginary = {{{0, n / 2, n - 1, -2}, odd_sign}},
                  .frequency = 4,
                  .phase = 1};
    folding.out = {.real = {{{0, n / 2, 0, 2}}}, .imaginary = {{{0, n / 2, n - 1, -2}, -1}}, .frequency = 4};
  } else {
    folding.in = reordered_samples(n, -odd_sign);
    folding.in.frequency = 4;
    folding.out = {.real = {{{0, n}}}, .frequency = 2, .phase = 1};
  }
  folding.in.positions = folding.out.positions = folding.length;
  folding.in.length = folding.out.length = n;
  if (cosine.sine) folding.out = reversed(folding.out, n);
  folding.scale = 2;
  return folding;
}

}  // namespace

Folding folding_of(const Cosine& cosine, std::int64_t length) {
  if (cosine.type == 1) return first_type(cosine, length);
  if (cosine.type == 2) return second_type(cosine, length);
  return cosine.type == 3 ? third_type(cosine, length) : fourth_type(cosine, length);
}

Folding one_sided_folding(const Cosine& cosine, std::int64_t length) {
  Folding folding = third_type(cosine, length);
  folding.in.real[0].end = folding.in.positions = length;
  folding.in.imaginary[0] = {};
  folding.in.weight /= 2;
  folding.kind = Kind::c2c;
  folding.scale = 2;
  return folding;
}

Folding twisted_folding(const Cosine& cosine, std::int64_t length) {
  Fold samples = reordered_samples(length, cosine.sine ? -1 : 1);
  std::ranges::copy(samples.real, samples.imaginary);
  const Fold bins = whole_bins(cosine, length);
  return cosine.type == 2 ? Folding{Kind::c2c, length, samples, bins}
                          : Folding{Kind::c2c, length, bins, samples};
}

Fold rotated_bins(const Cosine& cosine, std::int64_t length) {
  Fold bins = whole_bins(cosine, length);
  bins.imaginary[0].sign = -1;
  return bins;
}

Fold unfolded(std::int64_t length) {
  return {.real = {{{0, length}}}, .imaginary = {{{0, length}}}, .positions = length};
}

Fold clipped(Fold fold, std::int64_t first, std::int64_t end) {
  return with_segments(fold, [&](SignedSegment& segment) {
    // The first position whose element has passed `edge`, which lies just below the element of that number.
    const auto beyond = [&](std::int64_t edge) {
      const auto positions = std::views::iota(segment.first, segment.end);
      const auto is_before = [&](long long position) {
        return (segment.start + segment.step * position < edge) == (segment.step > 0);
      };
      return segment.first +
             static_cast<long long>(std::ranges::partition_point(positions, is_before) - positions.begin());
    };
    const auto [low, high] = std::minmax({beyond(first), beyond(end)});
    segment = low == high ? SignedSegment{}
                          : SignedSegment{{low, high, segment.start - first, segment.step}, segment.sign};
  });
}

}  // namespace fftune::passes

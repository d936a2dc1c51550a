// In place of lib/fft/copy/kernels.cu and lib/fft/strategies/cosine/folded_copy.cu.
#include "fft/copy/kernels.hpp"

#include <complex>
#include <vector>

#include "device/bytes.hpp"
#include "fft/strategies/cosine/folded_copy.hpp"
#include "runtime.hpp"

namespace fftune::detail {
namespace {

std::size_t reach_of(const Box& box, std::int64_t Box::Edge::* stride) {
  std::int64_t bytes = box.element_bytes;
  for (int i = 0; i < box.rank; ++i) bytes += (box.edges[i].length - 1) * box.edges[i].*stride;
  return static_cast<std::size_t>(bytes);
}

template <typename Scalar>
void copy_scaled(const Box& box, const void* from, void* to, double factor) {
  for_each_offset(box, [&](std::int64_t source, std::int64_t target) {
    const auto* in = static_cast<const Scalar*>(advanced(from, source));
    auto* out = static_cast<Scalar*>(advanced(to, target));
    out[0] = in[0] * static_cast<Scalar>(factor);
    if (box.element_bytes > box.scalar_bytes) out[1] = in[1] * static_cast<Scalar>(factor);
  });
}

template <typename Scalar>
void multiply(const Box& box, const void* from, void* to, double factor, bool conjugate) {
  for_each_offset(box, [&](std::int64_t source, std::int64_t target) {
    const auto bin = *static_cast<const std::complex<Scalar>*>(advanced(from, source));
    *static_cast<std::complex<Scalar>*>(advanced(to, target)) *=
        (conjugate ? std::conj(bin) : bin) * static_cast<Scalar>(factor);
  });
}

template <typename Scalar>
void widen(const Box& box, const void* from, void* to) {
  const std::int64_t length = box.edges[box.rank - 1].length;
  std::int64_t index = 0;
  for_each_offset(box, [&](std::int64_t source, std::int64_t target) {
    const auto* in = static_cast<const Scalar*>(advanced(from, source));
    const std::int64_t k = index++ % length;
    std::complex<Scalar> value;
    if (box.element_bytes == box.scalar_bytes) {
      value = in[0];
    } else if (2 * k <= length) {
      value = std::complex(in[0], in[1]) * Scalar(2 * k % length == 0 ? 1 : 2);
    }
    *static_cast<std::complex<Scalar>*>(advanced(to, target)) = value;
  });
}

template <typename Scalar>
void symmetrize(const Box& box, void* data, bool crosses) {
  using Complex = std::complex<Scalar>;
  std::vector<Complex*> places;
  std::vector<Complex> kept;
  std::vector<Complex> lost;
  for (std::int64_t index = 0; index < box.count(); ++index) {
    std::int64_t own = 0;
    std::int64_t mirror = 0;
    for (std::int64_t i = box.rank - 1, rest = index; i >= 0; rest /= box.edges[i--].length) {
      const auto [length, mirrors, stride] = box.edges[i];
      own += rest % length * stride;
      mirror += (mirrors != 0 ? length - rest % length : rest) % length * stride;
    }
    const Complex value = *places.emplace_back(static_cast<Complex*>(advanced(data, own)));
    kept.push_back((value + std::conj(*static_cast<Complex*>(advanced(data, mirror)))) / Scalar(2));
    lost.push_back(value - kept.back());
  }
  for (std::size_t i = 0; i < places.size(); ++i)
    *places[i] = crosses ? kept[i] + Complex(0, 1) * lost[i ^ 1] : kept[i];
}

template <typename Real>
void copy_folded(const FoldedCopy& copy, const void* from, void* to) {
  for (std::int64_t line = 0; line < copy.lines.count(); ++line) {
    const std::int64_t start = line_start(copy.lines, line);
    const std::int64_t row = line * copy.pitch;
    for (std::int64_t position = 0; position < copy.fold.positions; ++position) {
      copy_position(copy, static_cast<const Real*>(from) + (copy.to_stage ? start : row),
                    static_cast<Real*>(to) + (copy.to_stage ? row : start), position);
    }
  }
}

}  // namespace

void launch_folded_copy(const FoldedCopy& copy, const void* from, void* to, cudaStream_t stream) {
  test::simulated::launch(stream, [=] {
    (copy.lines.scalar_bytes == sizeof(float) ? copy_folded<float> : copy_folded<double>)(copy, from, to);
  });
}

void launch_copy(const Box& box, const void* from, void* to, double factor, CopyGrid /*launch*/,
                 cudaStream_t stream) {
  using test::simulated::is_mapped;
  test::simulated::launch(stream, [=] {
    if (!is_mapped(from, reach_of(box, &Box::Edge::from)) || !is_mapped(to, reach_of(box, &Box::Edge::to)))
      return;
    if (box.element_bytes < 4)
      return copy_on_host(box, static_cast<const std::byte*>(from), static_cast<std::byte*>(to));
    (box.scalar_bytes == sizeof(float) ? copy_scaled<float> : copy_scaled<double>)(box, from, to, factor);
  });
}

void launch_multiply(const Box& box, const void* from, void* to, double factor, bool conjugate,
                     CopyGrid /*launch*/, cudaStream_t stream) {
  test::simulated::launch(stream, [=] {
    (box.scalar_bytes == sizeof(float) ? multiply<float> : multiply<double>)(box, from, to, factor,
                                                                             conjugate);
  });
}

void launch_widen(const Box& box, const void* from, void* to, CopyGrid /*launch*/, cudaStream_t stream) {
  test::simulated::launch(stream, [=] {
    if (test::simulated::is_mapped(to,
                                   reach_of(box, &Box::Edge::to) + 2 * box.scalar_bytes - box.element_bytes))
      (box.scalar_bytes == sizeof(float) ? widen<float> : widen<double>)(box, from, to);
  });
}

void launch_symmetrize(const Box& box, void* data, CopyGrid /*launch*/, cudaStream_t stream) {
  test::simulated::launch(stream, [=] {
    (box.scalar_bytes == sizeof(float) ? symmetrize<float> : symmetrize<double>)(box, data, false);
  });
}

void launch_cross(Box box, void* data, cudaStream_t stream) {
  test::simulated::launch(stream, [=] {
    (box.scalar_bytes == sizeof(float) ? symmetrize<float> : symmetrize<double>)(box, data, true);
  });
}

}  // namespace fftune::detail

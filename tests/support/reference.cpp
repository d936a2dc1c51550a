#include "support/reference.hpp"

#include <fftw3.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <mutex>
#include <random>
#include <stdexcept>

#include "graph/layout.hpp"

namespace fftune::test {
namespace {

using detail::Dim;
using Lengths = std::vector<std::int64_t>;

std::mutex fftw_planner;

Lengths field_of(const Problem& problem, std::int64_t Dim::* field) {
  Lengths values;
  for (const Dim& dim : detail::dims_of(problem)) values.push_back(dim.*field);
  return values;
}

/// The offset of every element, in row-major order.
Lengths offsets_of(const Lengths& lengths, const Lengths& strides) {
  Lengths offsets{0};
  for (std::size_t d = 0; d < lengths.size(); ++d) {
    Lengths next;
    next.reserve(offsets.size() * lengths[d]);
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < lengths[d]; ++i) next.push_back(offset + i * strides[d]);
    }
    offsets = std::move(next);
  }
  return offsets;
}

Lengths packed_strides(const Lengths& lengths) {
  Lengths strides(lengths.size(), 1);
  for (std::size_t d = lengths.size() - 1; d > 0; --d) strides[d - 1] = strides[d] * lengths[d];
  return strides;
}

long double read_scalar(const void* data, std::int64_t index, Precision precision) {
  return precision == Precision::f32 ? static_cast<const float*>(data)[index]
                                     : static_cast<const double*>(data)[index];
}

void write_scalar(Bytes& data, std::size_t index, long double value, Precision precision) {
  const auto single = static_cast<float>(value);
  const auto wide = static_cast<double>(value);
  const std::size_t size = detail::scalar_bytes(precision);
  std::memcpy(&data[index * size], precision == Precision::f32 ? static_cast<const void*>(&single) : &wide,
              size);
}

Values read_values(const void* data, const Lengths& offsets, bool real, Precision precision) {
  Values values;
  values.reserve(offsets.size());
  for (const std::int64_t at : offsets) {
    values.emplace_back(read_scalar(data, real ? at : 2 * at, precision),
                        real ? 0 : read_scalar(data, 2 * at + 1, precision));
  }
  return values;
}

Bytes random_bytes(std::size_t size, Precision precision, std::uint32_t seed) {
  std::mt19937_64 generator(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  Bytes data(size);
  for (std::size_t i = 0; i < size / detail::scalar_bytes(precision); ++i) {
    write_scalar(data, i, uniform(generator), precision);
  }
  return data;
}

template <class MakePlan>
void run_fftw(const MakePlan& make_plan) {
  const std::lock_guard lock(fftw_planner);
  fftwl_plan plan = make_plan();
  if (plan == nullptr) throw std::runtime_error("FFTW cannot plan the reference");
  fftwl_execute(plan);
  fftwl_destroy_plan(plan);
}

void transform_dim(Values& values, const Lengths& lengths, std::size_t d, int sign) {
  const std::int64_t inner = packed_strides(lengths)[d];
  const std::int64_t slab = inner * lengths[d];
  const fftwl_iodim64 axis{lengths[d], inner, inner};
  const fftwl_iodim64 loops[]{{static_cast<std::int64_t>(values.size()) / slab, slab, slab}, {inner, 1, 1}};
  auto* data = reinterpret_cast<fftwl_complex*>(values.data());
  run_fftw([&] { return fftwl_plan_guru64_dft(1, &axis, 2, loops, data, data, sign, FFTW_ESTIMATE); });
}

/// Of the real parts.
void cosine_dim(Values& values, const Lengths& lengths, std::size_t d, detail::Cosine cosine) {
  constexpr fftw_r2r_kind kKinds[2][4]{{FFTW_REDFT00, FFTW_REDFT10, FFTW_REDFT01, FFTW_REDFT11},
                                       {FFTW_RODFT00, FFTW_RODFT10, FFTW_RODFT01, FFTW_RODFT11}};
  const fftw_r2r_kind kind = kKinds[cosine.sine ? 1 : 0][cosine.type - 1];
  const std::int64_t inner = packed_strides(lengths)[d];
  const std::int64_t slab = inner * lengths[d];
  const auto scale_ends = [&](bool first, bool last, long double factor) {
    for (std::int64_t at = 0; cosine.orthogonal && at < std::ssize(values); ++at) {
      const std::int64_t k = at % slab / inner;
      if ((first && k == 0) || (last && k == lengths[d] - 1)) values[at] *= factor;
    }
  };
  const fftwl_iodim64 axis{lengths[d], 2 * inner, 2 * inner};
  const fftwl_iodim64 loops[]{{std::ssize(values) / slab, 2 * slab, 2 * slab}, {inner, 2, 2}};
  auto* data = reinterpret_cast<long double*>(values.data());
  const bool both = kind == FFTW_REDFT00;
  scale_ends(both || kind == FFTW_REDFT01, both || kind == FFTW_RODFT01, std::sqrt(2.0L));
  run_fftw([&] { return fftwl_plan_guru64_r2r(1, &axis, 2, loops, data, data, &kind, FFTW_ESTIMATE); });
  scale_ends(both || kind == FFTW_REDFT10, both || kind == FFTW_RODFT10, std::sqrt(0.5L));
}

void transform_axes(Values& values, const Lengths& lengths, const std::vector<int>& axes, int sign) {
  for (const int axis : axes) transform_dim(values, lengths, axis + 1, sign);
}

Values select(const Values& values, const Lengths& offsets) {
  Values selected;
  selected.reserve(offsets.size());
  for (const std::int64_t at : offsets) selected.push_back(values[at]);
  return selected;
}

/// Fills dimension `d` up to `length` with the conjugates of its first half.
Values mirror_dim(const Values& half, const Lengths& lengths, std::size_t d, std::int64_t length) {
  const std::int64_t inner = packed_strides(lengths)[d];
  Values full;
  for (std::size_t start = 0; start < half.size(); start += inner * lengths[d]) {
    for (std::int64_t k = 0; k < length; ++k) {
      for (std::int64_t i = 0; i < inner; ++i) {
        full.push_back(k < lengths[d] ? half[start + k * inner + i]
                                      : std::conj(half[start + (length - k) * inner + i]));
      }
    }
  }
  return full;
}

Lengths filter_lengths(const Problem& problem) {
  Lengths lengths;
  for (const Dim& dim : detail::dims_of(problem)) lengths.push_back(dim.transformed ? dim.length : 1);
  return lengths;
}

Values full_filter_spectrum(const Problem& problem, const void* filter) {
  if (filter == nullptr) throw std::invalid_argument("conv and corr need a filter");
  const Lengths lengths = filter_lengths(problem);
  Values values = read_values(filter, offsets_of(lengths, packed_strides(lengths)),
                              detail::is_real_input(problem), problem.precision);
  transform_axes(values, lengths, detail::axes_of(problem), FFTW_FORWARD);
  return values;
}

Values convolve(const Problem& problem, Values values, const void* filter) {
  const Lengths lengths = field_of(problem, &Dim::length);
  Values spectrum = full_filter_spectrum(problem, filter);
  const auto size = static_cast<long double>(spectrum.size());
  for (auto& bin : spectrum) bin = (problem.operation == Operation::corr ? std::conj(bin) : bin) / size;
  const Lengths own = filter_lengths(problem);
  Lengths broadcast = packed_strides(own);
  for (std::size_t d = 0; d < own.size(); ++d) broadcast[d] *= own[d] > 1 ? 1 : 0;
  const Lengths offsets = offsets_of(lengths, broadcast);
  transform_axes(values, lengths, detail::axes_of(problem), FFTW_FORWARD);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= spectrum[offsets[i]];
  transform_axes(values, lengths, detail::axes_of(problem), FFTW_BACKWARD);
  return values;
}

Values transform(const Problem& problem, Values values) {
  const Lengths lengths = field_of(problem, &Dim::length);
  std::vector<int> axes = detail::axes_of(problem);
  if (detail::is_cosine(problem)) {
    for (const int axis : axes) cosine_dim(values, lengths, axis + 1, detail::cosine_of(problem));
    return values;
  }
  if (problem.kind != Kind::c2r) {
    transform_axes(values, lengths, axes, detail::is_inverse(problem) ? FFTW_BACKWARD : FFTW_FORWARD);
    return select(values, offsets_of(field_of(problem, &Dim::olength), packed_strides(lengths)));
  }
  const std::size_t halved = axes.back() + 1;
  const Lengths stored = field_of(problem, &Dim::ilength);
  axes.pop_back();
  transform_axes(values, stored, axes, FFTW_BACKWARD);
  values = mirror_dim(values, stored, halved, lengths[halved]);
  transform_dim(values, lengths, halved, FFTW_BACKWARD);
  return values;
}

Lengths output_offsets(const Problem& problem) {
  return offsets_of(field_of(problem, &Dim::olength), field_of(problem, &Dim::ostride));
}

}  // namespace

Bytes random_input(const Problem& problem, std::uint32_t seed) {
  return random_bytes(problem.input_bytes(), problem.precision, seed);
}

Bytes random_filter(const Problem& problem, std::uint32_t seed) {
  return random_bytes(detail::transform_size(problem) * detail::input_element_bytes(problem),
                      problem.precision, seed);
}

Values reference(const Problem& problem, const void* input, const void* filter) {
  Values values = problem.operation == Operation::transform
                      ? transform(problem, input_values(problem, input))
                      : convolve(problem, input_values(problem, input), filter);
  const long double scale = detail::scale_of(problem);
  const bool real = detail::is_real_output(problem);
  for (auto& value : values) value = {value.real() * scale, real ? 0 : value.imag() * scale};
  return values;
}

Values reference_of_values(const Problem& problem, Values input) {
  Values values = transform(problem, std::move(input));
  if (detail::is_real_output(problem)) {
    for (auto& value : values) value = value.real();
  }
  return values;
}

Bytes filter_spectrum(const Problem& problem, const void* filter) {
  const Lengths full = filter_lengths(problem);
  Lengths kept = full;
  std::int64_t& last = kept[detail::axes_of(problem).back() + 1];
  if (problem.kind == Kind::r2c) last = last / 2 + 1;
  const Values values = select(full_filter_spectrum(problem, filter), offsets_of(kept, packed_strides(full)));
  Bytes data(2 * values.size() * detail::scalar_bytes(problem.precision));
  for (std::size_t i = 0; i < values.size(); ++i) {
    write_scalar(data, 2 * i, values[i].real(), problem.precision);
    write_scalar(data, 2 * i + 1, values[i].imag(), problem.precision);
  }
  return data;
}

Values input_values(const Problem& problem, const void* input) {
  return read_values(input, offsets_of(field_of(problem, &Dim::ilength), field_of(problem, &Dim::istride)),
                     detail::is_real_input(problem), problem.precision);
}

Values output_values(const Problem& problem, const void* output) {
  return read_values(output, output_offsets(problem), detail::is_real_output(problem), problem.precision);
}

std::vector<bool> output_mask(const Problem& problem) {
  std::vector<bool> mask(problem.output_bytes());
  const auto size = static_cast<std::int64_t>(detail::output_element_bytes(problem));
  for (const std::int64_t at : output_offsets(problem)) std::fill_n(mask.begin() + at * size, size, true);
  return mask;
}

double relative_error(const Values& actual, const Values& expected) {
  if (actual.size() != expected.size()) throw std::invalid_argument("the arrays differ in size");
  long double error = 0;
  long double energy = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    error += std::norm(actual[i] - expected[i]);
    energy += std::norm(expected[i]);
  }
  if (!std::isfinite(error)) return std::numeric_limits<double>::infinity();
  return static_cast<double>(std::sqrt(energy > 0 ? error / energy : error));
}

double relative_error(const Problem& problem, const void* output, const Values& expected) {
  return relative_error(output_values(problem, output), expected);
}

double allowed_error(Precision precision, double cufft_error) {
  return std::max(2 * cufft_error, precision == Precision::f32 ? 5e-7 : 1e-15);
}

}  // namespace fftune::test

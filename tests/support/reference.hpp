#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "fftune/problem.hpp"

namespace fftune::test {

/// An array in a problem's own type and layout.
using Bytes = std::vector<std::byte>;
/// An array in row-major order with no gaps, batch first. Real arrays have zero imaginary parts.
using Values = std::vector<std::complex<long double>>;

/// Problem::input_bytes() of numbers in [-1, 1), gaps and padding included. For c2r it is not Hermitian.
Bytes random_input(const Problem& problem, std::uint32_t seed = 1);
/// A filter for conv or corr: packed over the transformed axes, in the signal domain.
Bytes random_filter(const Problem& problem, std::uint32_t seed = 2);

/// The right output, by long-double FFTW. c2r follows NumPy's irfftn, and the cosine kinds SciPy's dctn
/// and dstn. conv and corr need `filter`.
Values reference(const Problem& problem, const void* input, const void* filter = nullptr);
/// The transform of a packed problem's input, without the factor scale_of().
Values reference_of_values(const Problem& problem, Values input);
/// What Call::filter holds for `filter`, in the problem's precision.
Bytes filter_spectrum(const Problem& problem, const void* filter);

Values input_values(const Problem& problem, const void* input);
Values output_values(const Problem& problem, const void* output);
/// True for each byte of Problem::output_bytes() that belongs to an output element.
std::vector<bool> output_mask(const Problem& problem);

/// Relative L2 error; infinite if anything is not finite.
double relative_error(const Values& actual, const Values& expected);
double relative_error(const Problem& problem, const void* output, const Values& expected);

/// The accuracy rule: twice cuFFT's error, but at least 5e-7 in f32 and 1e-15 in f64.
double allowed_error(Precision precision, double cufft_error = 0);

}  // namespace fftune::test

#pragma once

// FFTW ends the process when it cannot allocate, so we make sure beforehand that it can. The estimates are
// upper bounds on what FFTW 3.3.10 was seen to take.

#include <cstddef>

#include "host/pass_specs.hpp"

namespace fftune::detail::host {

/// What planning an fft pass allocates.
std::size_t fftw_table_bytes(const PassSpec& spec, Precision precision, bool inplace, int threads);

/// What each execution of it allocates, and frees again.
std::size_t fftw_buffer_bytes(const PassSpec& spec, Precision precision, bool inplace, int threads);

/// Throws OutOfMemory unless FFTW can allocate `bytes` and work on that many threads.
void require_room(std::size_t bytes, int threads);

/// A smaller need is not worth the time that it takes to ask how much RAM is free.
inline constexpr std::size_t kNotableBytes = std::size_t{16} << 20;

/// 1 for 1.
std::int64_t largest_prime_in(std::int64_t number);

}  // namespace fftune::detail::host

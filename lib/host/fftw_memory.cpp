#include "host/fftw_memory.hpp"

#include <pthread.h>

#include <algorithm>
#include <bit>

#include "device/host_room.hpp"
#include "fftune/error.hpp"

namespace fftune::detail::host {
namespace {

/// In complex numbers.
struct FftwNeeds {
  double tables = 0;
  double buffers = 0;
};

/// For each point of a line. FFTW finds ways to do with fewer where the length has many small factors.
double twiddles_per_point(std::int64_t length, bool is_real, bool is_smooth) {
  if (!is_real && std::has_single_bit(static_cast<std::uint64_t>(length))) return 0.15;
  return is_smooth && length % 64 == 0 ? 0.65 : 1.05;
}

/// Of the Fourier transform that does the work.
std::int64_t inner_length(Kind kind, std::int64_t length) {
  if (kind != Kind::dct1 && kind != Kind::dst1) return length;
  return Cosine{.type = 1, .sine = kind == Kind::dst1}.period(length);
}

FftwNeeds fftw_needs(const PassSpec& spec, bool inplace, int threads) {
  double points = 1;
  for (const Dim& dim : spec.dims) points *= static_cast<double>(dim.length);
  const auto side_by_side = [&](double length) { return std::clamp<double>(points / length, 1, threads); };
  const bool is_real = spec.kind != Kind::c2c;
  // A cosine kind has twiddles and a copy of the line around its real transform.
  const double around = spec.is_cosine() ? 1 : 0;
  FftwNeeds needs;
  const Dim* last = &spec.dims.back();
  for (const Dim& dim : spec.dims) {
    if (!dim.transformed) continue;
    last = &dim;
    const std::int64_t inner = inner_length(spec.kind, dim.length);
    const auto length = static_cast<double>(inner);
    const auto prime = static_cast<double>(largest_prime_in(inner));
    const bool is_smooth = prime <= 13;
    // A large prime becomes a convolution of twice its length, and each thread plans its own.
    needs.tables +=
        (twiddles_per_point(inner, is_real, is_smooth) + around) * length + 4.5 * prime * side_by_side(prime);
    const double copied = is_real ? 0.55 : is_smooth ? 0.15 : 1;
    needs.buffers = std::max(
        needs.buffers, (copied + around) * length * side_by_side(length) + 2.5 * prime * side_by_side(prime));
  }
  // Real lines that are not contiguous are transposed in place, with the help of a copy of them all.
  if (is_real && !spec.is_cosine() && inplace && (last->istride != 1 || last->ostride != 1)) {
    needs.tables += 0.55 * points;
    needs.buffers += 0.55 * points;
  }
  return needs;
}

std::size_t complex_bytes(double count, Precision precision) {
  return static_cast<std::size_t>(count) * 2 * scalar_bytes(precision);
}

std::size_t thread_stack_bytes() {
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  std::size_t bytes = 0;
  pthread_attr_getstacksize(&defaults, &bytes);
  pthread_attr_destroy(&defaults);
  return bytes;
}

}  // namespace

std::size_t fftw_table_bytes(const PassSpec& spec, Precision precision, bool inplace, int threads) {
  return complex_bytes(fftw_needs(spec, inplace, threads).tables, precision);
}

std::size_t fftw_buffer_bytes(const PassSpec& spec, Precision precision, bool inplace, int threads) {
  return complex_bytes(fftw_needs(spec, inplace, threads).buffers, precision);
}

void require_room(std::size_t bytes, int threads) {
  constexpr std::size_t kSmallAllocations = std::size_t{4} << 20;  // of each thread
  constexpr std::size_t kMallocArena = std::size_t{64} << 20;
  const bool is_notable = bytes >= kNotableBytes;
  if (const auto addresses = available_address_space()) {
    // A new thread also maps an arena for malloc, unless that would leave less than another arena free.
    const std::size_t per_thread = kSmallAllocations + thread_stack_bytes() + (is_notable ? kMallocArena : 0);
    const std::size_t needed = bytes + kSmallAllocations + static_cast<std::size_t>(threads - 1) * per_thread;
    if (needed > *addresses) throw OutOfMemory("under this process's ulimit, FFTW", needed, *addresses);
  }
  if (!is_notable) return;
  if (const auto ram = available_ram(); ram && bytes > *ram) throw OutOfMemory("FFTW", bytes, *ram);
}

std::int64_t largest_prime_in(std::int64_t number) {
  for (std::int64_t factor = 2; factor * factor <= number; ++factor) {
    while (number % factor == 0 && number > factor) number /= factor;
  }
  return number;
}

}  // namespace fftune::detail::host

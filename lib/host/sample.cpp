#include "host/sample.hpp"

#include <algorithm>
#include <cmath>

#include "device/identity.hpp"
#include "host/arrays.hpp"
#include "host/fftw_memory.hpp"

namespace fftune::detail::host {
namespace {

// Of bytes read and written.
constexpr std::size_t kLeastSampleBytes = std::size_t{32} << 20;
constexpr std::size_t kMostSampleBytes = std::size_t{128} << 20;

/// At most half as long, and as hard for FFTW: a prime stays a prime, and otherwise a smallest factor goes.
std::int64_t shorter_length(std::int64_t length) {
  for (std::int64_t factor = 2; factor <= 13; ++factor) {
    if (length % factor == 0 && length > factor) return length / factor;
  }
  std::int64_t prime = length / 2;
  while (largest_prime_in(prime) != prime) --prime;
  return prime;
}

/// Untransformed axes go first, since cutting them leaves each transform as it is.
void shorten_an_axis(Problem& member) {
  constexpr std::int64_t kFewLines = 32;
  const std::vector<int> axes = axes_of(member);
  for (int axis = 0; axis < std::ssize(member.shape); ++axis) {
    if (std::ranges::count(axes, axis) != 0 || member.shape[axis] < kFewLines) continue;
    member.shape[axis] /= 2;
    return;
  }
  std::int64_t& longest = *std::ranges::max_element(member.shape);
  // What is hard for type 1 is the length between the centres of its symmetry.
  const std::int64_t beyond = member.kind == Kind::dst1 ? 1 : member.kind == Kind::dct1 ? -1 : 0;
  longest = shorter_length(longest + beyond) - beyond;
}

}  // namespace

Problem timing_sample(const Problem& problem, std::size_t budget, std::int64_t threads) {
  Problem part = problem;
  part.batch = 1;
  while (bytes_moved(part) > kMostSampleBytes) shorten_an_axis(part);
  const auto members_in = [member = bytes_moved(part)](std::size_t bytes) {
    return static_cast<std::int64_t>(bytes / member);
  };
  const std::size_t wanted =
      std::clamp(2 * identity_of(kHostDevice).cache_bytes, kLeastSampleBytes, kMostSampleBytes);
  // Threads share a long member among them, so those need not be many.
  const std::int64_t for_threads = std::min(2 * threads, members_in(2 * kMostSampleBytes));
  part.batch = std::min(problem.batch, std::max(members_in(wanted), for_threads));
  while (part.batch > 1 && Arrays::bytes_for(part) > budget / 2) part.batch /= 2;
  return part;
}

double time_ratio(const Problem& problem, const Problem& sample) {
  const auto work = [](const Problem& of) {
    return static_cast<double>(bytes_moved(of)) * std::log2(2 * static_cast<double>(transform_size(of)));
  };
  return work(problem) / work(sample);
}

}  // namespace fftune::detail::host

#pragma once

// Which writes our kernels take, and how.
//
// One write that is direct, that abuts, or that sums or takes the maximum of runs, goes through the last
// pass's port like the result of a bare transform. All others are *emitted*: the port hands each element to
// code that is printed for them.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/description.hpp"

namespace fftune::passes {

/// A longer sum in the problem's precision would lose more than the FFT does.
constexpr int kMostTerms = 64;

/// Throws InputError, with the reason, unless our kernels take the problem's writes.
void require_writable(const detail::Description& problem);

/// Whether the only write adds frames that neither overlap nor leave gaps. Each element then has a place of
/// its own, which lies in the output or past an end.
bool abuts(const detail::Description& problem);
/// Of such a write: what a step along each dimension adds to the address.
std::vector<std::int64_t> abutting_strides(const detail::Description& problem);

bool emits(const detail::Description& problem);

/// The members that are combined before they are written.
struct MemberRun {
  std::int64_t length = 1;
  int dim = 0;  ///< the innermost along which they lie
};
MemberRun run_of(const detail::Description& problem);

/// Whether the write combines a run or a line.
bool has_total(const detail::Description& problem, std::size_t write);
/// The write whose total this one uses: a maximum takes that of an argmax of the same value.
std::size_t owner_of_total(const detail::Description& problem, std::size_t write);
/// How many real numbers a thread keeps for each element while it goes through a run.
int kept_reals(const detail::Description& problem);

/// The transformed dimensions that any write reduces.
std::vector<int> collapsed_dims(const detail::Description& problem);
/// The complex values that User::Totals of such writes fits in.
int total_values(const detail::Description& problem);

/// Of a problem that overlap-adds.
std::int64_t hop_of(const detail::Description& problem);
/// For its last coordinate: what the output's index is more than hop * frame + element.
std::int64_t overlap_shift(const detail::Coordinate& at);
/// How many hops of each signal get their sums.
std::int64_t hops_to_give(const detail::Description& problem);

struct Samples {
  std::int64_t first;
  std::int64_t end;
};
/// Those that two of the coordinate's segments lead to, in order.
std::vector<Samples> shared_samples(const detail::Coordinate& at);

bool scatters(const detail::Description& problem, std::size_t write);
/// Whether the output must be zero at first: the write scatters, or its frames fold or leave much out.
bool needs_zeros(const detail::Description& problem, std::size_t write);

}  // namespace fftune::passes

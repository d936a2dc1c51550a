#include "fft/strategies/cosine/folded_copy.hpp"

#include <algorithm>

#include "device/bytes.hpp"
#include "device/cuda.hpp"

namespace fftune::detail {
namespace {

constexpr int kFoldThreads = 256;
/// A thread finds its line once for so many positions.
constexpr int kPositionsPerThread = 8;

/// A block takes a patch of `across` lines, with `kFoldThreads / across` threads on each.
template <class Real>
__global__ void copy_folded(const __grid_constant__ FoldedCopy copy, const Real* from, Real* to,
                            std::int64_t lines, int across, bool lines_adjoin) {
  const int along = kFoldThreads / across;
  const int thread = static_cast<int>(threadIdx.x);
  const std::int64_t span = std::int64_t{along} * kPositionsPerThread;
  const std::int64_t per_line = (copy.fold.positions + span - 1) / span;
  for (std::int64_t patch = blockIdx.x; patch / per_line * across < lines; patch += gridDim.x) {
    const std::int64_t line = patch / per_line * across + (lines_adjoin ? thread % across : thread / along);
    if (line >= lines) continue;
    const std::int64_t first = patch % per_line * span + (lines_adjoin ? thread / across : thread % along);
    const std::int64_t start = line_start(copy.lines, line);
    const std::int64_t row = line * copy.pitch;
    for (std::int64_t position = first; position < first + span && position < copy.fold.positions;
         position += along) {
      copy_position(copy, from + (copy.to_stage ? start : row), to + (copy.to_stage ? row : start), position);
    }
  }
}

template <class Real>
void launch_as(const FoldedCopy& copy, const void* from, void* to, cudaStream_t stream) {
  // Where lines lie side by side, a warp takes a sector of them at each of four positions.
  const bool lines_adjoin = copy.stride > copy.lines.edges[copy.lines.rank - 1].from;
  int across = lines_adjoin ? 8 : 1;
  while (across < kFoldThreads && copy.fold.positions * across * 2 <= kFoldThreads * kPositionsPerThread)
    across *= 2;
  const std::int64_t lines = copy.lines.count();
  const std::int64_t patches =
      divide_up(lines, across) * divide_up(copy.fold.positions, kFoldThreads / across * kPositionsPerThread);
  copy_folded<<<static_cast<unsigned>(std::min<std::int64_t>(patches, 1 << 24)), kFoldThreads, 0, stream>>>(
      copy, static_cast<const Real*>(from), static_cast<Real*>(to), lines, across, lines_adjoin);
  check(cudaGetLastError(), "launching the copy of a cosine transform");
}

}  // namespace

void launch_folded_copy(const FoldedCopy& copy, const void* from, void* to, cudaStream_t stream) {
  (copy.lines.scalar_bytes == sizeof(float) ? launch_as<float> : launch_as<double>)(copy, from, to, stream);
}

}  // namespace fftune::detail

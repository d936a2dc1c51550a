#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "fftune/plan.hpp"

namespace fftune::detail {

struct Actual;
struct Description;

/// For callers with a pool of their own, whose calls on different streams or in different graphs must stay
/// independent: Python and the preload.
struct FFTUNE_API PlanAccess {
  /// A plan for device data that allocates no scratch, and so runs only through execute() below.
  static Plan without_scratch(const Pipeline& pipeline, const Options& options, cudaStream_t stream,
                              std::optional<std::size_t> most_scratch = {});
  /// The same where another plan can serve the problem, so that blocks would be no help, and no
  /// stored winner is worth waiting for the compiler.
  static Plan beside_another(const Description& problem, const Options& options, cudaStream_t stream);
  /// The same for an open problem (graph/sizes.hpp).
  static Plan for_family(const Description& open, const Options& options, cudaStream_t stream);
  static bool takes_any_size(const Plan& plan);

  /// Writes only `out` and `scratch`, which is aligned to 256 bytes, and follows no other execution. So a
  /// filter must be among the operands, which may be null. False, with nothing run, if the scratch is less
  /// than scratch_bytes(), which another recipe or an unaligned input may raise. `actual` is for a family's
  /// plan, and must be of that family.
  static bool execute(Plan& plan, const void* in, void* out, const Operands* operands,
                      std::span<std::byte> scratch, cudaStream_t stream, const Actual* actual = nullptr);

  /// Counts a call that another library runs in the plan's place, so that an adaptive search goes on.
  static void stand_by(Plan& plan, cudaStream_t stream);

  /// The device memory that such a plan holds now, with an estimate of what cuFFT holds for it. Never waits.
  static std::size_t held_bytes(const Plan& plan);
};

}  // namespace fftune::detail

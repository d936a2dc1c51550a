#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "fft/tuning/tunable.hpp"

namespace fftune::detail {

struct PlanResult : TuneResult {
  /// For filter_problem(), if it is a pipeline with a signal filter whose transform does not take the taps.
  std::optional<Recipe> filter_recipe{};
  bool is_divided = false;  ///< its parts were chosen as problems of their own
};

/// As FftTunable::Install, with the transform of PlanResult::filter_recipe or null.
using InstallPlan =
    std::function<void(std::shared_ptr<Transform> root, std::shared_ptr<Transform> filter_transform)>;

/// For tune(), with a Task that has a `table_budget`.
Options within_workspace(Options options, std::size_t bytes);

/// Whether the problem has a pin, a winner in the cache, or neither. Only an open problem may borrow one.
/// Throws if a pin cannot run.
std::optional<Source> stored_source(const Description& problem, const Options& options);

/// Finds a canonical problem's recipe in the cache, or tunes the problem, whole or in parts. Then hands the
/// transform to `install`. Without `install` it is a dry run: nothing is timed, stored or loaded.
///
/// Options::device is an ordinal, and that device is current. With `workspace_bytes`, the scratch fits them.
/// A convolution that does not fit whole is cut into blocks, if it `may_take_blocks`.
PlanResult choose(const Description& problem, const Options& options, cudaStream_t stream,
                  std::optional<std::size_t> workspace_bytes, const InstallPlan& install,
                  bool may_take_blocks = true);

/// As tune_together(), for canonical problems on the device and for their filters. One may be listed several
/// times, and then has that many shares. The winners' code is stored too.
void choose_together(std::span<const Description> problems, const Options& options, double seconds,
                     cudaStream_t stream);

}  // namespace fftune::detail

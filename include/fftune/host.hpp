#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "fftune/error.hpp"
#include "fftune/export.hpp"
#include "fftune/options.hpp"
#include "fftune/pipeline.hpp"
#include "fftune/problem.hpp"
#include "fftune/result.hpp"

namespace fftune {

/// An FFT on the CPU, tuned and cached like one on a GPU. Link `fftune::host`, which links FFTW (GPL).
/// In Mode::adaptive it is made without a sweep, and improves inside execute(), as a Plan does.
/// Options::device and the problem's `data=` are ignored.
class FFTUNE_API HostPlan {
 public:
  /// Finds the recipe in the cache, or tunes on scratch arrays. A Problem is a pipeline too.
  explicit HostPlan(const Pipeline& pipeline, const Options& options = {});
  HostPlan(HostPlan&&) noexcept;
  HostPlan& operator=(HostPlan&&) noexcept;
  ~HostPlan();

  /// The recipe and workspace that the plan would have without a sweep. Allocates no workspace.
  static TuneResult dry_run(const Pipeline& pipeline, const Options& options = {});

  /// For executions of conv and corr that bring no filter of their own. The filter is packed, with the
  /// filter_shape() and filter_type() of pipeline(): for a problem, one signal of the input's type over the
  /// transformed axes. It is not needed afterwards.
  void set_filter(const void* filter);

  /// Returns when the result is complete. In place, `in` and `out` are equal. Calls from several threads take
  /// turns. `batch` asks for only the first members, which with `reduce` make whole runs.
  void execute(const void* in, void* out, std::optional<std::int64_t> batch = {});
  /// With arrays in ordinary memory, scalars, or a filter for this execution alone. A plan that also has a
  /// filter from set_filter() then needs memory for both, and throws OutOfMemory if that is beyond its limit.
  void execute(const void* in, void* out, const Operands& operands, std::optional<std::int64_t> batch = {});

  /// In its canonical form. Of a pipeline, the bare problem at its core.
  const Problem& problem() const noexcept;
  Pipeline pipeline() const;
  const TuneResult& result() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fftune

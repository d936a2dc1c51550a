#pragma once

#include "fftune/host.hpp"
#include "fftune/plan.hpp"
#include "problem/pipeline_access.hpp"

namespace fftune::cli {

/// Calls `use` with a Plan, or with a HostPlan if the options name the host.
template <typename Use>
auto with_plan(const detail::Description& problem, const Options& options, const Use& use) {
  const Pipeline pipeline = detail::PipelineAccess::pipeline(problem);
  if (options.device == kHostDevice) {
    HostPlan plan(pipeline, options);
    return use(plan);
  }
  Plan plan(pipeline, options);
  return use(plan);
}

}  // namespace fftune::cli

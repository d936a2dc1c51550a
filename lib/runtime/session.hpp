#pragma once

#include "runtime/claims.hpp"
#include "runtime/lookup/request.hpp"

namespace fftune::detail {

/// Runs a sweep between the tunable's hooks and stores the outcome. The result's source is `tuned` if there
/// is a winner. If there was no room or time to measure, it is `untuned` and has no recipe. Throws if
/// candidates were tried and none works.
TuneResult sweep_and_store(const TuneRequest& request, Instruments& instruments, const DeviceClaim& device);

}  // namespace fftune::detail

#pragma once

#include <cstdint>

#include "device/cuda.hpp"
#include "runtime/claims.hpp"
#include "runtime/lookup/table.hpp"

namespace fftune::detail {

/// How long a copy of tune()'s answer may be used without asking again.
struct alignas(8) Validity {
  std::uint32_t generation = 0;  ///< of the table, before the question
  bool is_stopgap = false;       ///< the default, because a sweep had to wait
};

inline bool sweep_must_wait(const Options& options, cudaStream_t stream) {
  return is_interrupted(options) || is_sweeping() || (options.device != kHostDevice && is_capturing(stream));
}

inline Validity validity_of(const TuneResult& result, std::uint32_t generation, const Options& options,
                            cudaStream_t stream) {
  return {generation, result.source == Source::untuned && sweep_must_wait(options, stream)};
}

inline bool still_holds(const Validity& validity, const Options& options, cudaStream_t stream) {
  return validity.generation == table_generation.load(std::memory_order_acquire) &&
         (!validity.is_stopgap || sweep_must_wait(options, stream));
}

}  // namespace fftune::detail

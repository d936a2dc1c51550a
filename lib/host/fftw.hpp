#pragma once

#include <memory>
#include <string>

#include "host/pass_specs.hpp"

namespace fftune::detail::host {

/// One FFTW plan, for any arrays of the layout that it was made for. Planning touches no data.
class FftwPlan {
 public:
  struct Use {
    bool inplace = false;
    bool aligned = true;  ///< both pointers will pass is_simd_aligned
    int threads = 1;
    bool overwrites = false;  ///< the input may be destroyed
  };

  /// For the kind, direction and dims of `spec`. Throws Error if FFTW has no plan for them, and
  /// OutOfMemory if there is no room for its tables.
  FftwPlan(const PassSpec& spec, Precision precision, Use use);

  /// Out of place, the input is preserved unless the plan overwrites. Safe to call from several threads at
  /// once.
  void execute(const void* in, void* out) const;

 private:
  Kind kind_;
  Precision precision_;
  bool has_threads_;
  std::shared_ptr<void> plan_;
};

bool is_simd_aligned(const void* pointer);

/// Such as `fftw-3.3.10-sse2-avx`.
std::string fftw_version_text();

}  // namespace fftune::detail::host

#pragma once

#include <cstdint>

#include "graph/description.hpp"
#include "host/buffer.hpp"

namespace fftune::detail::host {

/// A recipe, as values.
struct HostRecipe {
  static constexpr std::int64_t kPlainFftw = 0;

  std::int64_t tile = kPlainFftw;  ///< lines in a tile
  int threads = 1;
};

/// A recipe built for a problem or a pipeline.
class HostTransform {
 public:
  virtual ~HostTransform() = default;

  /// conv and corr only: packed, as the problem's words say.
  virtual void set_filter(const void* filter) = 0;
  /// It takes the filter from set_filter(), not from the operands.
  virtual void execute(const void* in, void* out, std::int64_t batch, const OperandValues& operands = {}) = 0;
  /// All that set_filter() keeps. It may be swapped for another buffer of its size.
  virtual Buffer& factors() = 0;
};

}  // namespace fftune::detail::host

#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <optional>

#include "fft/filter.hpp"

namespace fftune::detail {

/// What a careful cuFFT user would write, on the current device: one cuFFT plan and its work area, with the
/// copies and scaling that the problem calls for. For data on the host: copy, transform, copy. For a
/// pipeline: element-wise kernels around that.
class PlainCufft {
 public:
  /// Allocates whatever the budget is. Throws OutOfMemory, or DeviceError if cuFFT cannot do the problem.
  /// `is_patient` asks for cuFFT's patient JIT, for a problem that one cuFFT plan on the device can do.
  explicit PlainCufft(const Description& problem, bool is_patient = false);

  /// cuFFT's real work size, and the room for any copies.
  static std::size_t bytes(const Description& problem);

  void set_filter(const void* filter, cudaStream_t stream);
  /// A filter among the operands is a spectrum.
  void execute(const void* in, void* out, cudaStream_t stream, const OperandValues* operands = nullptr);

 private:
  Description problem_;
  std::shared_ptr<Transform> transform_;
  std::shared_ptr<Transform> filter_transform_;  ///< as for Filter
  DeviceBuffer scratch_;
  std::optional<Filter> filter_;
};

}  // namespace fftune::detail

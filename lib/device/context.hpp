#pragma once

#include <cstdint>

struct CUctx_st;
struct CUstream_st;

namespace fftune::detail {

/// A thread's CUDA context. It may be the program's own, from cuCtxCreate, which cudaSetDevice would replace
/// by the device's primary one. So a worker thread calls make_current() on its caller's, never cudaSetDevice.
class CudaContext {
 public:
  /// That of the calling thread. Throws DeviceError.
  static CudaContext current();

  /// Throws DeviceError.
  void make_current() const;

 private:
  /// Null if the thread had used no device yet. To set that device instead would give it a context.
  CUctx_st* context_ = nullptr;
};

/// Of the thread's context, or 0 if it has none. No later context has the same, even after cudaDeviceReset.
std::uint64_t current_context_id() noexcept;

/// Whether the stream, or else the thread, has only a share of the SMs of its device's primary context.
bool is_in_green_context(CUstream_st* stream = nullptr) noexcept;

}  // namespace fftune::detail

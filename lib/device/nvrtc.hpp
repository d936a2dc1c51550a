#pragma once

#include <nvrtc.h>

#include <cstddef>
#include <functional>

namespace fftune::detail {

/// The calls of one loaded NVRTC library. A program must stay with the library that made it.
struct Nvrtc {
  decltype(&nvrtcCreateProgram) create;
  decltype(&nvrtcDestroyProgram) destroy;
  decltype(&nvrtcSetFlowCallback) set_flow_callback;
  decltype(&nvrtcCompileProgram) compile;
  decltype(&nvrtcGetProgramLogSize) get_log_size;
  decltype(&nvrtcGetProgramLog) get_log;
  decltype(&nvrtcGetCUBINSize) get_cubin_size;
  decltype(&nvrtcGetCUBIN) get_cubin;
};

/// A library for the time of one compile. NVRTC parses under a lock, for about a fifth of a compile, so one
/// library keeps only about five cores busy. More compiles than that go to private copies of it.
class NvrtcLease {
 public:
  /// `rehearse` compiles an empty program, or throws. It is called before a library's first use.
  /// Throws DeviceError once exit() has got as far as NVRTC.
  explicit NvrtcLease(const std::function<void(const Nvrtc&)>& rehearse);
  ~NvrtcLease();
  NvrtcLease(const NvrtcLease&) = delete;
  NvrtcLease& operator=(const NvrtcLease&) = delete;

  const Nvrtc& get() const noexcept { return *nvrtc_; }

 private:
  std::size_t index_;
  const Nvrtc* nvrtc_;
};

}  // namespace fftune::detail

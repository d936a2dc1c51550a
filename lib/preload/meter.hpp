#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "preload/backend.hpp"

namespace fftune::detail::preload {

/// Times one call of a problem now and then, and never waits for the GPU. `call` is a count of its calls.
class Meter {
 public:
  /// The GPU is behind if a timed call has not ended so many calls later.
  static constexpr std::uint64_t kCallsBehind = 4;

  explicit Meter(Subject& subject) : subject_(subject) {}

  void start(std::uint64_t call, cudaStream_t stream);
  void stop(cudaStream_t stream);
  /// Takes the time of the last timed call, if that has ended.
  void read(std::uint64_t call);

  bool is_timing() const noexcept { return is_timing_; }
  std::uint64_t timed_call() const noexcept { return timed_call_; }
  int samples() const noexcept { return samples_; }
  /// The least seen: waiting for the host only ever adds.
  double call_ms() const noexcept { return call_ms_; }
  /// Whether the GPU was behind time after time. Then it is not the launches that bound the program.
  bool has_seen_backlog() const noexcept { return backlogs_ >= kBacklogs; }

 private:
  static constexpr int kBacklogs = 3;

  Subject& subject_;
  bool is_timing_ = false;
  std::uint64_t timed_call_ = 0;
  int samples_ = 0;
  double call_ms_ = 0;
  bool is_behind_ = false;  ///< on the call that is being timed
  int backlogs_ = 0;        ///< timed calls in a row on which the GPU was behind
};

}  // namespace fftune::detail::preload

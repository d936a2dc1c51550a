#pragma once

#include <memory>
#include <optional>

#include "cache_commands/commands.hpp"
#include "device/cuda.hpp"
#include "graph/description.hpp"
#include "runtime/lookup/request.hpp"

namespace fftune::cli::inspect {

/// An FFT on one of this machine's devices, as a run would ask the cache for it. Nothing is built or timed.
class LocalRequest {
 public:
  LocalRequest(const Description& problem, Options options);
  LocalRequest(const LocalRequest&) = delete;
  LocalRequest& operator=(const LocalRequest&) = delete;

  const detail::TuneRequest& operator*() const { return request_; }
  const detail::TuneRequest* operator->() const { return &request_; }

 private:
  Options options_;
  detail::DeviceGuard guard_;
  std::unique_ptr<Tunable> tunable_;
  detail::TuneRequest request_;
};

/// A GPU's ordinal or kHostDevice, if this machine has a device of that kind.
std::optional<int> local_device(const cache::Device& device);

/// What this build records with any FFT on that device.
std::string local_fft_versions(int device);

}  // namespace fftune::cli::inspect

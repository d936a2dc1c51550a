#include "device/limits.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "device/cuda.hpp"
#include "device/empty_kernel.hpp"

namespace fftune::detail {
namespace {

/// No attribute gives it. Beyond the portable size, it depends on the chip and on how it is partitioned.
int largest_cluster(int device) {
  constexpr int kPortableCluster = 8;
  const DeviceGuard guard(device);
  const RelaxedCapture relaxed;
  // Limits are the whole device's. A green context would give its own, and keeps the primary one alive.
  const CudaContext callers = CudaContext::current();
  const bool is_green = is_in_green_context();
  if (is_green) check(cudaSetDevice(device), "cudaSetDevice");
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(1024);
  config.blockDim = dim3(32);
  int blocks = 0;
  if (cudaFuncSetAttribute(empty_kernel(), cudaFuncAttributeNonPortableClusterSizeAllowed, 1) !=
          cudaSuccess ||
      cudaOccupancyMaxPotentialClusterSize(&blocks, empty_kernel(), &config) != cudaSuccess) {
    cudaGetLastError();
    blocks = kPortableCluster;
  }
  if (is_green) callers.make_current();
  return std::max(blocks, 1);
}

/// Rates only guide the search, and not every platform reports them.
int rate(cudaDeviceAttr name, int device) {
  int value = 0;
  if (cudaDeviceGetAttribute(&value, name, device) != cudaSuccess) cudaGetLastError();
  return value;
}

DeviceLimits query_limits(int device) {
  const auto attribute = [device](cudaDeviceAttr name) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, name, device), "cudaDeviceGetAttribute");
    return value;
  };
  const auto bytes = [&](cudaDeviceAttr name) { return static_cast<std::size_t>(attribute(name)); };
  const int capability =
      10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor);
  return {
      .compute_capability = capability,
      .sm_count = attribute(cudaDevAttrMultiProcessorCount),
      .max_threads_per_block = attribute(cudaDevAttrMaxThreadsPerBlock),
      .max_threads_per_sm = attribute(cudaDevAttrMaxThreadsPerMultiProcessor),
      .max_blocks_per_sm = attribute(cudaDevAttrMaxBlocksPerMultiprocessor),
      .registers_per_sm = attribute(cudaDevAttrMaxRegistersPerMultiprocessor),
      .max_shared_per_block = bytes(cudaDevAttrMaxSharedMemoryPerBlockOptin),
      .shared_per_sm = bytes(cudaDevAttrMaxSharedMemoryPerMultiprocessor),
      .l2_bytes = bytes(cudaDevAttrL2CacheSize),
      .reserved_shared = bytes(cudaDevAttrReservedSharedMemoryPerBlock),
      .max_cluster = attribute(cudaDevAttrClusterLaunch) != 0 ? largest_cluster(device) : 1,
      .f32_lanes = capability <= 80 ? 64 : 128,  // fixed by the architecture; no attribute gives it
      .f32_per_f64 = std::max(rate(cudaDevAttrSingleToDoublePrecisionPerfRatio, device), 2),
  };
}

}  // namespace

DeviceLimits limits_of(int device, Clocks clocks) {
  static std::mutex mutex;
  // Never destroyed: a plan may be made from another static destructor.
  static auto& known = *new std::map<int, DeviceLimits>;
  const std::scoped_lock lock(mutex);
  if (!known.contains(device)) known.emplace(device, query_limits(device));
  DeviceLimits& limits = known.at(device);
  static auto& clocked = *new std::set<int>;
  if (clocks == Clocks::wanted && clocked.insert(device).second) {
    limits.peak_bytes_per_ms =
        2.0 * rate(cudaDevAttrMemoryClockRate, device) * rate(cudaDevAttrGlobalMemoryBusWidth, device) / 8;
    limits.clocks_per_ms = rate(cudaDevAttrClockRate, device);
  }
  return limits;
}

}  // namespace fftune::detail

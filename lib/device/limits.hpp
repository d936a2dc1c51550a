#pragma once

#include <cstddef>

namespace fftune::detail {

/// What a GPU allows a kernel. Plain values, so that planning is tested without a GPU.
struct DeviceLimits {
  int compute_capability = 0;  ///< 90 for sm_90
  int sm_count = 0;
  int max_threads_per_block = 0;
  int max_threads_per_sm = 0;
  int max_blocks_per_sm = 0;
  int registers_per_sm = 0;
  std::size_t max_shared_per_block = 0;  ///< bytes, after opting in
  std::size_t shared_per_sm = 0;         ///< bytes
  std::size_t l2_bytes = 0;
  std::size_t reserved_shared = 0;  ///< bytes that the driver takes from an SM for each block
  int max_cluster = 1;              ///< blocks; 1 without thread block clusters
  double peak_bytes_per_ms = 0;     ///< of device memory, by its clock and width; 0 if unknown
  double clocks_per_ms = 0;         ///< of an SM, at most; 0 if unknown
  int f32_lanes = 128;              ///< single-precision results for each SM and clock
  int f32_per_f64 = 2;              ///< how many times slower double-precision arithmetic is

  /// Whether a kernel may start before the one ahead of it on its stream has ended.
  bool can_overlap_launches() const { return compute_capability >= 90; }
};

/// The driver takes about a millisecond to give a clock, and only a search needs them.
enum class Clocks : bool { wanted, unneeded };

/// Queried once for each device.
DeviceLimits limits_of(int device, Clocks clocks = Clocks::wanted);

}  // namespace fftune::detail

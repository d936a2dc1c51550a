#include "fft/tuning/grid.cuh"
#include "fft/tuning/noise_steps.hpp"

namespace fftune::detail::noise {
namespace {

using namespace grid;

__global__ void fill_noise_kernel(Numbers numbers, Range range) {
  for (std::int64_t i = first_index(); i < numbers.count; i += index_step()) fill_at(numbers, range, i);
}

__global__ void changed_noise_kernel(Numbers numbers, Range range, Tally* tally) {
  Tally own{};
  for (std::int64_t i = first_index(); i < numbers.count; i += index_step())
    add_changed(own, numbers, range, i);
  add_block_sum(&tally->changed, own.changed);
}

__global__ void size_kernel(Numbers expected, Tally* tally) {
  Tally own{};
  for (std::int64_t i = first_index(); i < expected.count; i += index_step())
    add_size(own, value_at(expected, i));
  add_block_sum(&tally->finite, own.finite);
  add_block_sum(&tally->size, own.size);
}

__global__ void difference_kernel(Numbers actual, Numbers expected, Closeness closeness, Doubts doubts,
                                  Tally* tally) {
  const double mean = mean_size(*tally);
  Tally own{};
  for (std::int64_t i = first_index(); i < expected.count; i += index_step()) {
    add_doubt(own, doubts, i, add_gap(own, value_at(actual, i), value_at(expected, i), mean, closeness));
  }
  add_block_sum(&tally->wrong, own.wrong);
  add_block_sum(&tally->square_error, own.square_error);
  add_block_sum(&tally->square_size, own.square_size);
}

/// Each row of the grid has a band.
__global__ void band_kernel(Numbers numbers, Jitter jitter) {
  const std::int64_t start = blockIdx.y * jitter.band_length;
  Jitter::Band own{};
  for (std::int64_t i = first_index(); i < jitter.band_length && start + i < numbers.count; i += index_step())
    add_to_band(own, value_at(numbers, start + i));
  Jitter::Band& band = jitter.bands[blockIdx.y];
  add_block_sum(&band.size, own.size);
  // Doubles that are not negative are in the order of their bits.
  if (own.largest > band.largest)
    atomicMax(reinterpret_cast<long long*>(&band.largest), __double_as_longlong(own.largest));
}

__global__ void jitter_kernel(Numbers numbers, Jitter jitter) {
  for (std::int64_t i = first_index(); i < numbers.count; i += index_step()) jitter_at(numbers, jitter, i);
}

}  // namespace

void launch_fill(Numbers numbers, Range range, cudaStream_t stream) {
  fill_noise_kernel<<<blocks_over(numbers.count), kThreads, 0, stream>>>(numbers, range);
  check_launch();
}

void launch_count_changed(Numbers numbers, Range range, Tally* tally, cudaStream_t stream) {
  changed_noise_kernel<<<blocks_over(numbers.count), kThreads, 0, stream>>>(numbers, range, tally);
  check_launch();
}

void launch_compare(Numbers actual, Numbers expected, Closeness closeness, Doubts doubts, Tally* tally,
                    cudaStream_t stream) {
  size_kernel<<<blocks_over(expected.count), kThreads, 0, stream>>>(expected, tally);
  difference_kernel<<<blocks_over(expected.count), kThreads, 0, stream>>>(actual, expected, closeness, doubts,
                                                                          tally);
  check_launch();
}

void launch_jitter(Numbers numbers, Jitter jitter, cudaStream_t stream) {
  const auto bands = static_cast<unsigned>((numbers.count - 1) / jitter.band_length + 1);
  band_kernel<<<dim3(blocks_over(numbers.count) / bands + 1, bands), kThreads, 0, stream>>>(numbers, jitter);
  jitter_kernel<<<blocks_over(numbers.count), kThreads, 0, stream>>>(numbers, jitter);
  check_launch();
}

}  // namespace fftune::detail::noise

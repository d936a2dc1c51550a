#include "fft/tuning/grid.cuh"
#include "fft/tuning/probe_kernels.hpp"

namespace fftune::detail::probe {
namespace {

using namespace grid;

template <typename Scalar, typename Complex>
__device__ void store_as(void* data, bool real, std::int64_t offset, Number value) {
  if (real) {
    static_cast<Scalar*>(data)[offset] = static_cast<Scalar>(value.re);
  } else {
    static_cast<Complex*>(data)[offset] = {static_cast<Scalar>(value.re), static_cast<Scalar>(value.im)};
  }
}

/// Carries what each addition rounds off.
struct CompensatedSum {
  double high = 0;
  double low = 0;

  __device__ void add(double value) {
    const double sum = __dadd_rn(high, value);
    const double taken = sum - high;
    low += (high - (sum - taken)) + __dadd_rn(value, -taken);
    high = sum;
  }
};

__global__ void fill_probe_kernel(const __grid_constant__ Shape shape, Signal signal, void* input) {
  for (std::int64_t index = first_index(); index < shape.input.count; index += index_step()) {
    const Place place = place_at(shape.input, index);
    const Number value = input_at(shape.input, signal, place.transform, place.point);
    if (shape.single) {
      store_as<float, float2>(input, shape.input.real, place.offset, value);
    } else {
      store_as<double, double2>(input, shape.input.real, place.offset, value);
    }
  }
}

__global__ void changed_probe_kernel(const __grid_constant__ Shape shape, Signal signal, const void* input,
                                     Totals* totals) {
  double changed = 0;
  for (std::int64_t index = first_index(); index < shape.input.count; index += index_step()) {
    if (has_changed(shape, signal, input, place_at(shape.input, index))) ++changed;
  }
  add_block_sum(&totals->changed, changed);
}

__global__ void sum_kernel(const __grid_constant__ Shape shape, Signal signal, const void* output,
                           Totals* totals) {
  Totals own{};
  for (std::int64_t index = first_index(); index < shape.output.count; index += index_step()) {
    const Place place = place_at(shape.output, index);
    const Number value = load(shape, shape.output, output, place.offset);
    add_output(own, index, value);
    if (signal.noise == 0) add_error(own, value, impulse_response(shape, signal, place));
  }
  add_block_sum(&totals->energy, own.energy);
  add_block_sum(&totals->checksum.re, own.checksum.re);
  add_block_sum(&totals->checksum.im, own.checksum.im);
  add_block_sum(&totals->error, own.error);
  // Doubles that are not negative sort like their bits.
  if (own.worst_square > 0) {
    atomicMax(reinterpret_cast<long long*>(&totals->worst_square), __double_as_longlong(own.worst_square));
  }
}

__global__ void bins_kernel(const __grid_constant__ Shape shape, Signal signal, const void* output,
                            Slice inputs, BinPart* results) {
  const unsigned bin = blockIdx.y;
  const Place place = bin_place(shape, bin);
  CompensatedSum re;
  CompensatedSum im;
  for (Point from = inputs.first + first_index(); from < inputs.end; from += index_step()) {
    const Number value = rounded(shape, input_at(shape.input, signal, place.transform, from));
    const Number part = term(shape, value, from, place.point);
    re.add(part.re);
    im.add(part.im);
  }
  const Number sum{block_sum(re.high + re.low), block_sum(im.high + im.low)};
  if (threadIdx.x != 0) return;
  results[bin * gridDim.x + blockIdx.x] = {sum, load(shape, shape.output, output, place.offset)};
}

}  // namespace

void launch_fill(const Shape& shape, Signal signal, void* input, cudaStream_t stream) {
  fill_probe_kernel<<<blocks_over(shape.input.count), kThreads, 0, stream>>>(shape, signal, input);
  check_launch();
}

void launch_count_changed(const Shape& shape, Signal signal, const void* input, Totals* totals,
                          cudaStream_t stream) {
  changed_probe_kernel<<<blocks_over(shape.input.count), kThreads, 0, stream>>>(shape, signal, input, totals);
  check_launch();
}

void launch_sum_output(const Shape& shape, Signal signal, const void* output, Totals* totals,
                       cudaStream_t stream) {
  sum_kernel<<<blocks_over(shape.output.count), kThreads, 0, stream>>>(shape, signal, output, totals);
  check_launch();
}

void launch_bins(const Shape& shape, Signal signal, const void* output, Slice inputs, int bins, int parts,
                 BinPart* results, cudaStream_t stream) {
  bins_kernel<<<dim3(parts, bins), kThreads, 0, stream>>>(shape, signal, output, inputs, results);
  check_launch();
}

}  // namespace fftune::detail::probe

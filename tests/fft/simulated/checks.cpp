// In place of lib/fft/tuning/noise.cu and probe_kernels.cu.
#include <cstring>

#include "fft/tuning/noise_steps.hpp"
#include "fft/tuning/probe_kernels.hpp"
#include "graph/layout.hpp"
#include "runtime.hpp"

namespace fftune::detail::noise {
namespace {

template <class Step>
void launch_over(Numbers numbers, cudaStream_t stream, Step step) {
  test::simulated::launch(stream, [=] {
    if (!test::simulated::is_mapped(numbers.data, numbers.count * bytes_of(numbers.storage))) return;
    for (std::int64_t index = 0; index < numbers.count; ++index) step(index);
  });
}

}  // namespace

void launch_fill(Numbers numbers, Range range, cudaStream_t stream) {
  launch_over(numbers, stream, [=](std::int64_t index) { fill_at(numbers, range, index); });
}

void launch_count_changed(Numbers numbers, Range range, Tally* tally, cudaStream_t stream) {
  launch_over(numbers, stream, [=](std::int64_t index) { add_changed(*tally, numbers, range, index); });
}

void launch_compare(Numbers actual, Numbers expected, Closeness closeness, Doubts doubts, Tally* tally,
                    cudaStream_t stream) {
  launch_over(expected, stream, [=](std::int64_t index) { add_size(*tally, value_at(expected, index)); });
  launch_over(actual, stream, [=](std::int64_t index) {
    const double mean = mean_size(*tally);
    add_doubt(*tally, doubts, index,
              add_gap(*tally, value_at(actual, index), value_at(expected, index), mean, closeness));
  });
}

void launch_jitter(Numbers numbers, Jitter jitter, cudaStream_t stream) {
  launch_over(numbers, stream, [=](std::int64_t index) {
    add_to_band(jitter.bands[index / jitter.band_length], value_at(numbers, index));
  });
  launch_over(numbers, stream, [=](std::int64_t index) { jitter_at(numbers, jitter, index); });
}

}  // namespace fftune::detail::noise

namespace fftune::detail::probe {
namespace {

template <class Step>
void launch_over(const Array& array, cudaStream_t stream, Step step) {
  test::simulated::launch(stream, [=] {
    for (std::int64_t index = 0; index < array.count; ++index) step(index, place_at(array, index));
  });
}

}  // namespace

void launch_fill(const Shape& shape, Signal signal, void* input, cudaStream_t stream) {
  launch_over(shape.input, stream, [=](std::int64_t, const Place& place) {
    const std::complex<double> wide(widened(input_at(shape.input, signal, place.transform, place.point)));
    const std::complex<float> narrow(wide);
    const std::size_t bytes = (shape.single ? sizeof narrow : sizeof wide) / (shape.input.real ? 2 : 1);
    std::memcpy(static_cast<std::byte*>(input) + place.offset * bytes,
                shape.single ? static_cast<const void*>(&narrow) : &wide, bytes);
  });
}

void launch_count_changed(const Shape& shape, Signal signal, const void* input, Totals* totals,
                          cudaStream_t stream) {
  launch_over(shape.input, stream, [=](std::int64_t, const Place& place) {
    if (has_changed(shape, signal, input, place)) ++totals->changed;
  });
}

void launch_sum_output(const Shape& shape, Signal signal, const void* output, Totals* totals,
                       cudaStream_t stream) {
  launch_over(shape.output, stream, [=](std::int64_t index, const Place& place) {
    const Number value = load(shape, shape.output, output, place.offset);
    add_output(*totals, index, value);
    if (signal.noise == 0) add_error(*totals, value, impulse_response(shape, signal, place));
  });
}

void launch_bins(const Shape& shape, Signal signal, const void* output, Slice inputs, int bins, int parts,
                 BinPart* results, cudaStream_t stream) {
  test::simulated::launch(stream, [=] {
    for (std::int64_t bin = 0; bin < bins; ++bin) {
      const Place place = bin_place(shape, bin);
      std::complex<long double> sum;
      for (std::int64_t index = inputs.first; index < inputs.end; ++index) {
        const Point from = point_at(index, shape.input.stored);
        const Number value = rounded(shape, input_at(shape.input, signal, place.transform, from));
        sum += widened(term(shape, value, from, place.point));
      }
      std::fill_n(results + bin * parts, parts, BinPart{});
      results[bin * parts] = {{static_cast<double>(sum.real()), static_cast<double>(sum.imag())},
                              load(shape, shape.output, output, place.offset)};
    }
  });
}

}  // namespace fftune::detail::probe

// A vector's norm and its largest element, in one pass. The same functor runs on the host without a GPU.
#include <cmath>
#include <cstdio>
#include <fftune/reduction.hpp>
#include <vector>

struct NormAndPeak {
  struct Value {
    double squares;
    float peak;
    std::int64_t index;
  };

  FFTUNE_HOST_DEVICE Value init() const { return {0, -1, -1}; }
  FFTUNE_HOST_DEVICE Value operator()(std::int64_t x) const {
    return {double{data[x]} * data[x], fabsf(data[x]), x};
  }
  FFTUNE_HOST_DEVICE Value combine(const Value& a, const Value& b) const {
    const bool keeps_a = a.peak > b.peak || (a.peak == b.peak && a.index < b.index);
    return {a.squares + b.squares, keeps_a ? a.peak : b.peak, keeps_a ? a.index : b.index};
  }

  const float* data;
};

int main() {
  constexpr std::int64_t kCount = 1000000;
  std::vector<float> data(kCount, 1);
  data[271828] = -3;

  fftune::Options options;
  float* on_gpu = nullptr;
  if (cudaMalloc(&on_gpu, kCount * sizeof(float)) == cudaSuccess) {
    cudaMemcpy(on_gpu, data.data(), kCount * sizeof(float), cudaMemcpyHostToDevice);
  } else {
    options.device = fftune::kHostDevice;
  }

  fftune::TunableReduction<NormAndPeak> reduction({"norm_and_peak", kCount}, {on_gpu ? on_gpu : data.data()},
                                                  options);
  const NormAndPeak::Value value = reduction.reduce();
  std::printf("norm %.4f, peak %g at %lld, with %s on %s\n", std::sqrt(value.squares), value.peak,
              static_cast<long long>(value.index), reduction.result().recipe.text().c_str(),
              reduction.result().device.c_str());
  cudaFree(on_gpu);
  return value.squares == kCount + 8 && value.index == 271828 ? 0 : 1;
}

// A low-pass filter: a tuned FFT, a tuned kernel that updates the spectrum in place, and a tuned inverse.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fftune/fftune.hpp>
#include <vector>

constexpr int kLength = 4096, kBins = kLength / 2 + 1, kBatch = 1000, kCutoff = 100;

__global__ void attenuate(float2* spectra, std::int64_t count) {
  for (std::int64_t i = blockIdx.x * std::int64_t{blockDim.x} + threadIdx.x; i < count;
       i += std::int64_t{gridDim.x} * blockDim.x) {
    const float gain = i % kBins < kCutoff ? 0.5F : 0;
    spectra[i] = {gain * spectra[i].x, gain * spectra[i].y};
  }
}

class Attenuate : public fftune::TunableKernel {
 public:
  Attenuate(float2* spectra, std::int64_t count)
      : TunableKernel(fftune::KernelSpec("attenuate", attenuate, count)
                          .grid_stride()
                          .updates(spectra, count * sizeof(float2))),
        spectra_(spectra),
        count_(count) {}

  void bound(fftune::LaunchValues& values) const override { values.block_x = fftune::steps(128, 512, 128); }
  void run(const fftune::Launch& shape) override {
    attenuate<<<shape.grid, shape.block, shape.shared_bytes, shape.stream>>>(spectra_, count_);
  }

 private:
  float2* spectra_;
  std::int64_t count_;
};

float tone(int cycles, std::size_t sample) {
  return static_cast<float>(std::sin(2 * M_PI * cycles * (sample % kLength) / kLength));
}

int main() {
  std::vector<float> signals(kLength * kBatch);
  for (std::size_t i = 0; i < signals.size(); ++i) signals[i] = tone(5, i) + tone(900, i);
  const std::size_t bytes = signals.size() * sizeof(float);
  float* samples = nullptr;
  float2* spectra = nullptr;
  if (cudaMalloc(&samples, bytes) != cudaSuccess ||
      cudaMalloc(&spectra, sizeof(float2) * kBins * kBatch) != cudaSuccess) {
    std::puts("no usable GPU");
    return 1;
  }
  cudaMemcpy(samples, signals.data(), bytes, cudaMemcpyHostToDevice);

  fftune::Plan forward("r2c 4096 batch=1000");
  fftune::Plan inverse("c2r 4096 batch=1000 norm=backward overwrite");
  forward.execute(samples, spectra);
  Attenuate(spectra, kBins * kBatch).launch();
  inverse.execute(spectra, samples);

  cudaMemcpy(signals.data(), samples, bytes, cudaMemcpyDeviceToHost);
  cudaFree(samples);
  cudaFree(spectra);
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < signals.size(); ++i)
    wrong += std::abs(signals[i] - tone(5, i) / 2) < 1e-5 ? 0 : 1;
  std::printf("%zu samples differ from half the low tone\n", wrong);
  return wrong == 0 ? 0 : 1;
}

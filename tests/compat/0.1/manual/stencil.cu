// Heat spreading from one point of a plate. The stencil's launch shape is tuned on the first step.
#include <cmath>
#include <cstdio>
#include <fftune/kernel.hpp>
#include <numeric>
#include <utility>
#include <vector>

__global__ void diffuse(const float* from, float* to, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const auto at = [&](int i, int j) { return from[(j + height) % height * width + (i + width) % width]; };
  to[y * width + x] = 0.2F * (at(x, y) + at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1));
}

int main() {
  constexpr int kWidth = 3000, kHeight = 2000;
  std::vector<float> plate(kWidth * kHeight);
  plate[0] = 1;
  const std::size_t bytes = plate.size() * sizeof(float);
  float *from = nullptr, *to = nullptr;
  if (cudaMalloc(&from, bytes) != cudaSuccess || cudaMalloc(&to, bytes) != cudaSuccess) {
    std::puts("no usable GPU");
    return 1;
  }
  cudaMemcpy(from, plate.data(), bytes, cudaMemcpyHostToDevice);

  for (int step = 0; step < 100; ++step) {
    const fftune::TuneResult& choice =
        fftune::launch({"diffuse", diffuse, {kWidth, kHeight}}, [&](const fftune::Launch& shape) {
          diffuse<<<shape.grid, shape.block, shape.shared_bytes, shape.stream>>>(from, to, kWidth, kHeight);
        });
    if (step == 0) {
      std::printf("%s: %.4f ms, default %.4f ms, %d trials in %.2f s\n", choice.recipe.text().c_str(),
                  choice.time_ms, choice.baseline_ms, choice.trials, choice.tune_seconds);
    }
    std::swap(from, to);
  }

  cudaMemcpy(plate.data(), from, bytes, cudaMemcpyDeviceToHost);
  cudaFree(from);
  cudaFree(to);
  const double heat = std::accumulate(plate.begin(), plate.end(), 0.0);
  std::printf("total heat %.5f, at the source %.5f\n", heat, plate[0]);
  return std::abs(heat - 1) < 1e-4 && plate[0] < 0.01 ? 0 : 1;
}

#include <cmath>
#include <fftune/fftune.hpp>
#include <vector>

float* on_gpu(const std::vector<float>& values) {
  void* data = nullptr;
  cudaMalloc(&data, values.size() * sizeof(float));
  cudaMemcpy(data, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
  return static_cast<float*>(data);
}

int main() {
  // 500 frames of 1024 samples, 256 apart. Each is windowed, and gives the power of its bins.
  auto pipeline = fftune::Pipeline::parse("r2c 1024 batch=500 istrides=256,1 real_output");
  pipeline.array("window", "f32", {1024}).scalar("gain").load("x * window").store("gain * norm(x)");
  fftune::Plan plan(pipeline);

  float* signal = on_gpu(std::vector<float>(pipeline.input_bytes() / sizeof(float), 1));
  float* power = on_gpu(std::vector<float>(500 * 513));
  float* window = on_gpu(std::vector<float>(1024, 0.5));
  plan.execute(signal, power, fftune::Operands().array("window", window).scalar("gain", 2));

  float first_bin = 0;
  cudaMemcpy(&first_bin, power, sizeof first_bin, cudaMemcpyDeviceToHost);
  return std::abs(first_bin - 2 * 512 * 512) < 1 ? 0 : 1;
}

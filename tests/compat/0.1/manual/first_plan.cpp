#include <cstdio>
#include <fftune/fftune.hpp>

int main() {
  fftune::Plan plan("c2c f32 52329 batch=256 inplace");  // tunes, or finds the winner in the cache
  void* data = nullptr;
  if (cudaMalloc(&data, plan.pipeline().input_bytes()) != cudaSuccess) return 1;
  plan.execute(data, data);  // fill `data` first; a third argument names a stream
  std::printf("%s: %.3f ms\n", plan.result().recipe.text().c_str(), plan.result().time_ms);
  return cudaFree(data);
}

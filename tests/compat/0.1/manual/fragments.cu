// The code blocks and calls that the pages show without a program around them.
#include <cstdio>
#include <cstdlib>
#include <fftune/fftune.hpp>
#include <fftune/kernel.hpp>
#include <fftune/reduction.hpp>
#include <vector>

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n", what);
  std::exit(1);
}

template <class Number>
Number* on_gpu(std::size_t count, Number value) {
  const std::vector<Number> values(count, value);
  Number* data = nullptr;
  cudaMalloc(&data, count * sizeof value);
  cudaMemcpy(data, values.data(), count * sizeof value, cudaMemcpyHostToDevice);
  return data;
}

template <class Number>
Number first_of(const Number* data) {
  Number value = 0;
  cudaMemcpy(&value, data, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

void from_architecture(cudaStream_t stream) {
  fftune::Plan plan("512x512 batch=23");
  float* in = on_gpu<float>(2 * 512 * 512 * 23, 1);
  float* out = on_gpu<float>(2 * 512 * 512 * 23, 0);
  plan.execute(in, out, stream);
  require(first_of(out) == 512 * 512, "the first bin is the sum");
}

void from_migrating(cudaStream_t stream) {
  using fftune::Plan;
  using fftune::Workspace;
  const fftune::Problem problem = fftune::Problem::parse("64 batch=4");
  const std::size_t bytes = Plan::dry_run(problem).workspace_bytes + 4096;
  void* pointer = on_gpu<char>(bytes, 0);
  Plan p(problem, Workspace(pointer, bytes));
  float* in = on_gpu<float>(2 * 64 * 4, 1);
  float* out = on_gpu<float>(2 * 64 * 4, 0);
  const int n = 1;
  p.execute(in, out, stream, n);
  require(first_of(out) == 64 && first_of(out + 2 * 64) == 0, "only the first member is transformed");
  p.clone().execute(in, out, stream);
  require(first_of(out + 2 * 64) == 64, "a clone transforms all");
}

__global__ void scale(float* x, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) x[i] *= 2;
}

struct Dot {
  FFTUNE_HOST_DEVICE double init() const { return 0; }
  FFTUNE_HOST_DEVICE double operator()(std::int64_t x) const { return a[x] * b[x]; }
  FFTUNE_HOST_DEVICE double combine(double p, double q) const { return p + q; }
  const double *a, *b;
};

void from_kernels(cudaStream_t stream) {
  const int n = 1000;
  float* x = on_gpu<float>(n, 1);
  fftune::launch(
      fftune::KernelSpec("scale", scale, n).grid_stride().updates(x, n * sizeof(float)),
      [&](const fftune::Launch& shape) {
        scale<<<shape.grid, shape.block, shape.shared_bytes, shape.stream>>>(x, n);
      },
      stream);
  require(first_of(x) == 2, "the kernel took effect once");

  const double *a = on_gpu<double>(n, 2), *b = on_gpu<double>(n, 3);
  double* on_device = on_gpu<double>(1, 0);
  fftune::TunableReduction<Dot> dot({"dot", n}, {a, b});
  double value = dot.reduce(stream);  // waits
  dot.reduce_to(on_device, stream);   // does not wait, and can be captured
  require(value == 6 * n && first_of(on_device) == value, "both give the dot product");
}

int main() {
  from_architecture(nullptr);
  from_migrating(nullptr);
  from_kernels(nullptr);
}

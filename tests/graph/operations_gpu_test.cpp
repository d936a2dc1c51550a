#include <algorithm>
#include <array>
#include <cmath>
#include <complex>

#include "device/buffer.hpp"
#include "graph/evaluator.hpp"
#include "graph/every_operation.hpp"
#include "support/gpu.hpp"

namespace fftune::test {
namespace {

using OperationsGpu = GpuTest;
using Number = std::complex<double>;
using Leaves = std::array<double, EveryOperation::kLeaves>;

bool agree(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b);
  return a == b || std::abs(a - b) < 2e-5 * std::max(1.0, std::min(std::abs(a), std::abs(b)));
}

TEST_F(OperationsGpu, GiveWhatTheCpuGives) {
  const std::vector<Leaves> cases{
      {0.3, 1.7, -2.4, 3}, {3.2, 2, 0.6, -1.1}, {-2.4, 0.7, 1.5, -0.2}, {1.9, -1.2, 3, 0.4}, {0, 0, 1, 0}};
  cudaDeviceProp device{};
  ASSERT_EQ(cudaGetDeviceProperties(&device, 0), cudaSuccess);
  const EveryOperation every;
  const detail::LoadedKernel kernel(every.cubin(10 * device.major + device.minor), "every");
  std::vector<Number> results(cases.size() * every.roots.size());
  const detail::DeviceBuffer in(cases.size() * sizeof(Leaves));
  const detail::DeviceBuffer out(results.size() * sizeof(Number));
  std::array pointers{in.data(), out.data()};
  std::array<void*, 2> arguments{&pointers[0], &pointers[1]};
  ASSERT_EQ(cudaMemcpy(in.data(), cases.data(), in.size(), cudaMemcpyHostToDevice), cudaSuccess);
  ASSERT_EQ(cudaLaunchKernel(kernel.function(), 1, cases.size(), arguments.data(), 0, nullptr), cudaSuccess);
  ASSERT_EQ(cudaMemcpy(results.data(), out.data(), out.size(), cudaMemcpyDeviceToHost), cudaSuccess);

  for (std::size_t root = 0; root < every.roots.size(); ++root) {
    graph::Evaluator evaluator(every.graph, every.roots[root]);
    const std::string_view name =
        root < graph::operations().size() ? graph::operations()[root].name : "a constant";
    for (std::size_t one = 0; one < cases.size(); ++one) {
      if (name == "__powf" && cases[one][0] <= 0) continue;  // it goes through a logarithm
      for (graph::Evaluator::Leaf& leaf : evaluator.leaves()) leaf.values = &cases[one].at(leaf.number);
      const Number cpu = *static_cast<const Number*>(evaluator.run(1));
      const Number gpu = results[one * every.roots.size() + root];
      EXPECT_TRUE(agree(cpu.real(), gpu.real()) && agree(cpu.imag(), gpu.imag()))
          << name << ", row " << root << ", case " << one << ": " << cpu << " on the CPU, " << gpu
          << " on the GPU";
    }
  }
}

}  // namespace
}  // namespace fftune::test

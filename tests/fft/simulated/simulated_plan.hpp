#pragma once

#include <gtest/gtest.h>

#include <array>
#include <memory>
#include <string>

#include "cpu_strategy.hpp"
#include "fft/plan/core.hpp"
#include "fft/plan/rig.hpp"
#include "fft/strategies/table.hpp"
#include "runtime.hpp"

namespace fftune::test::simulated {

/// The real wrappers around the CPU's strategy, on a GPU whose L2 cache is small enough to call for tiles.
inline detail::Planner make_planner() {
  static const std::array table{&detail::split_strategy(), &detail::streamed_strategy(),
                                &detail::tiles_strategy(), &detail::the_strategy<CpuStrategy>()};
  return {table, {.l2_bytes = 16 << 10}};
}

/// A recipe as a plan. Making it fails the test unless it takes exactly the memory that it declares.
class SimulatedPlan {
 public:
  SimulatedPlan(const Problem& wanted, const Recipe& recipe, bool owns_scratch = true,
                std::shared_ptr<Allocator> allocator = nullptr)
      : problem(detail::canonical(wanted)), text_(problem.text() + " by " + recipe.text()) {
    const std::size_t before = memory_in_use();
    root = make_planner().make(problem, recipe);
    EXPECT_EQ(memory_in_use(), before) << text_;
    Options options;
    options.device = 0;
    options.allocator = std::move(allocator);
    core = std::make_unique<detail::PlanCore>(problem, root, options, owns_scratch);
    const detail::Footprint declared = core->footprint();
    EXPECT_EQ(memory_in_use() - before, owns_scratch ? declared.total() : declared.tables) << text_;
  }

  /// Executes behind a kernel that writes the input, and does not wait. A batch of 0 is the whole.
  void enqueue(const Rig& rig, cudaStream_t stream, std::int64_t batch = 0) const {
    auto* const input = static_cast<std::byte*>(rig.in());
    const Bytes signal(input, input + problem.input_bytes());
    std::memset(input, 0xff, signal.size());
    launch(stream, [=] { std::memcpy(input, signal.data(), signal.size()); });
    core->execute(rig.in(), rig.out(), batch > 0 ? batch : problem.batch, stream);
  }

  /// In each of several orders, with no memory to spare: once the caller's stream is done, the first `batch`
  /// members are right and nothing else has changed.
  ::testing::AssertionResult solves(const Rig& rig, std::int64_t batch = 0, std::uint32_t orders = 3) const {
    const detail::Stream stream;
    ::testing::AssertionResult result = ::testing::AssertionSuccess();
    limit_memory(0);
    for (std::uint32_t seed = 0; result && seed < orders; ++seed) {
      seed_order(seed);
      rig.reset();
      if (detail::convolves(problem)) core->set_filter(rig.filter(), stream.get());
      enqueue(rig, stream.get(), batch);
      stream.synchronize();
      result = rig.holds_result(batch) << " (" << text_ << ", batch " << batch << ", seed " << seed << ")";
      cudaDeviceSynchronize();
    }
    limit_memory();
    return result;
  }

  const Problem problem;
  std::shared_ptr<detail::Transform> root;
  std::unique_ptr<detail::PlanCore> core;

 private:
  std::string text_;
};

/// Starts from the usual settings, and fails a test that leaks device memory or leaves work that uses it.
class SimulatedTest : public ::testing::Test {
 protected:
  void SetUp() override {
    seed_order(0);
    limit_memory();
    refuse_pinning(false);
    cudaSetDevice(0);
  }

  void TearDown() override {
    cudaDeviceSynchronize();
    EXPECT_EQ(memory_in_use(), 0U);
    EXPECT_EQ(cufft_plans_alive(), 0U);
  }
};

}  // namespace fftune::test::simulated

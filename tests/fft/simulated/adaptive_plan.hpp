#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <thread>

#include "simulated_plan.hpp"

namespace fftune::test::simulated {

/// Here cuFFT is slow, so our kernels win.
class AdaptivePlan : public SimulatedTest {
 protected:
  void SetUp() override {
    SimulatedTest::SetUp();
    set_cufft_operations([](std::int64_t) { return 10; });
    options.strategy = {"cufft", "block"};
  }

  void TearDown() override {
    block_a_stream(false);
    set_cufft_operations(nullptr);
    SimulatedTest::TearDown();
  }

  /// Until the result has that source. A search makes no cuFFT plan.
  static void use(const Plan& plan, const std::function<void()>& call, Source wanted = Source::tuned) {
    const std::size_t made_before = cufft_plans_made();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(600);
    while (plan.result().source != wanted && !HasFailure()) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
      call();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    EXPECT_EQ(cufft_plans_made(), made_before);
  }

  Options options = quick_options(Mode::adaptive, 100);
};

}  // namespace fftune::test::simulated

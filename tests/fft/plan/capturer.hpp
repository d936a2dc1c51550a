#pragma once

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "device/buffer.hpp"

namespace fftune::test {

/// Captures in the strictest mode, over and over, on a thread of its own.
class Capturer {
 public:
  Capturer(unsigned stream_flags, std::chrono::milliseconds between)
      : thread_([=, this](const std::stop_token& stop) {
          cudaStream_t stream = nullptr;
          EXPECT_EQ(cudaStreamCreateWithFlags(&stream, stream_flags), cudaSuccess);
          for (; !stop.stop_requested() && !testing::Test::HasFailure();
               std::this_thread::sleep_for(between)) {
            EXPECT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
            EXPECT_EQ(cudaMemsetAsync(memory_.data(), 0, 1, stream), cudaSuccess);
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
            cudaGraph_t graph = nullptr;
            EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess) << "capture " << captures;
            cudaGraphDestroy(graph);
            ++captures;
          }
          cudaStreamDestroy(stream);
        }) {}

  std::atomic<int> captures = 0;

 private:
  detail::DeviceBuffer memory_{1};
  std::jthread thread_;
};

}  // namespace fftune::test

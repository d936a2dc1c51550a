#include "fft/bench/floor.hpp"

#include <algorithm>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "graph/layout.hpp"

namespace fftune::detail {

Floor::Floor(const Description& problem) {
  const std::size_t moved = bytes_moved(problem);
  if (is_on_device(problem)) {
    std::size_t all = moved;
    for (const Tensor& operand : problem.operands()) all += bytes_of(operand);
    within_ = std::min({all / 2, problem.input_bytes(), 2048 * kMiB});
    scale_ = static_cast<double>(all) / 2 / static_cast<double>(within_);
    device_ = DeviceBuffer(within_);
    return;
  }
  std::size_t input = input_element_bytes(problem);
  for (const Dim& dim : dims_of(problem)) input *= static_cast<std::size_t>(dim.ilength);
  input = std::min(input, problem.input_bytes());
  const std::size_t shrink = 1 + moved / (1024 * kMiB);
  scale_ = static_cast<double>(shrink);
  up_ = problem.input().at == Location::device ? 0 : input / shrink;
  down_ = problem.output().at == Location::device ? 0 : (moved - input) / shrink;
  device_ = DeviceBuffer(aligned_size(up_) + down_);
  host_.emplace(device_.size());
  host_->pin();
  check(cudaMemset(device_.data(), 0, device_.size()), "cudaMemset");
}

void Floor::run(const void* input, cudaStream_t stream) const {
  const auto copy = [](void* to, const void* from, std::size_t bytes, cudaStream_t on) {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, on), "timing the floor");
  };
  if (!host_) return copy(device_.data(), input, within_, stream);
  streams_.spread(stream, false, 2, [&](const StreamPool::Streams& streams) {
    const std::size_t second = aligned_size(up_);
    copy(device_.data(), host_->data(), up_, streams[0]);
    copy(host_->data() + second, advanced(device_.data(), second), down_, streams[1]);
  });
}

}  // namespace fftune::detail

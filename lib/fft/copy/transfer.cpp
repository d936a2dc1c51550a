#include "fft/copy/transfer.hpp"

#include <algorithm>
#include <limits>

#include "device/cuda.hpp"
#include "fft/copy/kernels.hpp"

namespace fftune::detail {
namespace {

/// The copy engines crawl on shorter runs, and calls add up; a kernel then does better.
constexpr std::int64_t kShortestRun = 256;
constexpr std::int64_t kMostCopyCalls = 16;

/// Runs of bytes, as the rows of two-dimensional copies.
struct CopyRows {
  Box calls;
  std::int64_t run;
  Box::Edge rows;
};

CopyRows rows_of(const Box& box) {
  CopyRows plan{simplified(box), 0, {1, 0, 0}};
  plan.run = take_run(plan.calls);
  if (plan.calls.rank == 0) return plan;
  const Box::Edge& next = plan.calls.edges[plan.calls.rank - 1];
  constexpr std::int64_t kLargestPitch = std::numeric_limits<int>::max();
  // Rows that overlap are copied in strips as wide as their pitch, unless there are fewer rows than strips.
  const bool has_few_strips = next.from * next.length > plan.run;
  if (has_few_strips && next.from <= kLargestPitch && next.to <= kLargestPitch)
    plan.rows = plan.calls.edges[--plan.calls.rank];
  return plan;
}

void copy_rows(const CopyRows& plan, const std::byte* from, std::byte* to, cudaStream_t stream) {
  const auto bytes = [](std::int64_t count) { return static_cast<std::size_t>(count); };
  if (plan.rows.length == 1) {
    return check(cudaMemcpyAsync(to, from, bytes(plan.run), cudaMemcpyDefault, stream), "copying a tile");
  }
  for (std::int64_t first = 0; first < plan.run; first += plan.rows.from) {
    check(cudaMemcpy2DAsync(to + first, bytes(plan.rows.to), from + first, bytes(plan.rows.from),
                            bytes(std::min(plan.rows.from, plan.run - first)), bytes(plan.rows.length),
                            cudaMemcpyDefault, stream),
          "copying a tile");
  }
}

/// Kernels may use the host's address of registered memory only on some systems.
bool is_visible_to_kernels(const View& view) {
  if (view.location != Location::pinned) return view.location == Location::device;
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, view.data), "cudaPointerGetAttributes");
  return attributes.devicePointer == view.data;
}

}  // namespace

void transfer(const View& from, const View& to, cudaStream_t stream) {
  const std::optional<Overlap> overlap = overlap_of(from, to);
  if (!overlap) return;
  const CopyRows plan = rows_of(overlap->box);
  const bool is_scattered = (plan.rows.length > 1 && plan.run < kShortestRun) ||
                            (plan.calls.count() > kMostCopyCalls && plan.run * plan.rows.length < (1 << 20));
  // Copies within the device would keep an engine from the link.
  const bool is_within = from.location == Location::device && to.location == Location::device;
  if ((is_scattered || is_within) && is_visible_to_kernels(from) && is_visible_to_kernels(to)) {
    return launch_copy(overlap->box, overlap->from, overlap->to, 1, {}, stream);
  }
  transfer_in_rows(from, to, stream);
}

void transfer_in_rows(const View& from, const View& to, cudaStream_t stream) {
  const std::optional<Overlap> overlap = overlap_of(from, to);
  if (!overlap) return;
  const CopyRows plan = rows_of(overlap->box);
  for_each_offset(plan.calls, [&](std::int64_t source, std::int64_t target) {
    copy_rows(plan, overlap->from + source, overlap->to + target, stream);
  });
}

void run_to_completion(cudaStream_t stream, const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    cudaStreamSynchronize(stream);
    throw;
  }
  check(cudaStreamSynchronize(stream), "transforming pageable memory");
}

Registration::Registration(const void* data, std::size_t bytes, bool written) {
  void* const memory = const_cast<void*>(data);
  const RelaxedCapture relaxed;
  const auto pins = [&](unsigned flags) {
    const bool pinned = cudaHostRegister(memory, bytes, flags) == cudaSuccess;
    if (!pinned) cudaGetLastError();
    return pinned;
  };
  // Not every GPU takes the flag, so it comes second.
  if (pins(cudaHostRegisterDefault) || (!written && pins(cudaHostRegisterReadOnly))) pinned_.reset(memory);
}

void Registration::Release::operator()(void* data) const noexcept {
  const RelaxedCapture relaxed;
  cudaHostUnregister(data);
}

}  // namespace fftune::detail

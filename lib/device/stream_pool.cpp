#include "device/stream_pool.hpp"

#include <exception>

#include "device/cuda.hpp"

namespace fftune::detail {
namespace {

/// Waiting across two open captures would invalidate them.
bool is_in_another_capture(cudaStream_t side, cudaStream_t stream) {
  const StreamState state(side);
  return state.capturing && state.id() != StreamState(stream).id();
}

}  // namespace

StreamPool::StreamPool(int count) : count_(count), captured_(count) { direct_.emplace_back(count); }

void StreamPool::spread(cudaStream_t stream, bool capturing, std::int64_t wanted,
                        const std::function<void(const Streams&)>& work) {
  if (count_ == 1 || wanted == 1) return work({stream});
  const RelaxedCapture relaxed;
  const std::size_t lane = capturing ? 0 : lanes_.enter(StreamState(stream));
  while (direct_.size() <= lane) direct_.emplace_back(count_);
  const Crew& crew = capturing ? captured_ : direct_[lane];
  Streams streams{stream};
  for (const Stream& side : crew.streams) {
    if (std::ssize(streams) >= wanted || (capturing && is_in_another_capture(side.get(), stream))) break;
    if (streams.size() == 1) crew.event.record(stream);
    crew.event.block(side.get());
    streams.push_back(side.get());
  }
  std::exception_ptr failure;
  try {
    work(streams);
  } catch (...) {
    failure = std::current_exception();
  }
  for (std::size_t i = 1; i < streams.size(); ++i) {
    crew.event.record(streams[i]);
    crew.event.block(stream);
  }
  if (!capturing) lanes_.end_of(lane).record(stream);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace fftune::detail

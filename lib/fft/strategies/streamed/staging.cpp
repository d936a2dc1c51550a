#include "fft/strategies/streamed/staging.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "fft/strategies/streamed/transform.hpp"

namespace fftune::detail {
namespace {

void copy_overlap_on_host(const View& from, const View& to) {
  if (const auto overlap = overlap_of(from, to)) copy_on_host(overlap->box, overlap->from, overlap->to);
}

/// What the workers of one execution share.
class StagedRun {
 public:
  StagedRun(StreamedTransform& transform, const Call& call, const StreamPool::Streams& streams)
      : transform_(transform), traffic_(*call.traffic), call_(call), streams_(streams) {}

  void work(std::byte* pinned, const Event& done) noexcept {
    try {
      context_.make_current();
      const RelaxedCapture relaxed;
      for (std::int64_t index = next_tile_++; index < tiles_; index = next_tile_++) {
        move_tile(transform_.tile_at(index, call_), pinned, done);
        report_tile();
      }
    } catch (...) {
      next_tile_ = tiles_;
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void move_tile(const TileRange& tile, std::byte* pinned, const Event& done) {
    // One pinned tile serves both ways, since the stream reads it before writing it.
    const View in = transform_.slab_view(Side::input, tile, pinned, Location::pinned);
    const View out = transform_.slab_view(Side::output, tile, pinned, Location::pinned);
    for (const View& source : traffic_.sources) {
      if (source.location == Location::pageable) copy_overlap_on_host(source, in);
    }
    enqueue(tile, in, out, done);
    done.synchronize();
    for (const View& sink : traffic_.sinks) {
      if (sink.location == Location::pageable) copy_overlap_on_host(out, sink);
    }
  }

  void enqueue(const TileRange& tile, const View& in, const View& out, const Event& done) {
    const auto load = [&](const View& slab, cudaStream_t stream) {
      for (const View& source : traffic_.sources) transfer(stand_in(source, in), slab, stream);
    };
    const auto store = [&](const View& slab, cudaStream_t stream) {
      for (const View& sink : traffic_.sinks) transfer(slab, stand_in(sink, out), stream);
      done.record(stream);
    };
    const std::lock_guard lock(mutex_);
    transform_.run_tile(tile, call_, streams_, enqueued_++ % streams_.size(), load, store);
  }

  /// What the device copies for a piece. An array's only piece takes the whole pinned tile, padding and all.
  View stand_in(const View& piece, const View& pinned) const {
    if (piece.location != Location::pageable) return piece;
    return traffic_.sources.size() + traffic_.sinks.size() == 2 ? pinned : clipped(pinned, piece);
  }

  void report_tile() {
    if (call_.progress == nullptr) return;
    const std::lock_guard lock(mutex_);
    (*call_.progress)(static_cast<double>(++finished_) / static_cast<double>(tiles_));
  }

  StreamedTransform& transform_;
  const Traffic& traffic_;
  const Call& call_;
  const StreamPool::Streams& streams_;
  const std::int64_t tiles_ = transform_.tile_count(call_);
  const CudaContext context_ = CudaContext::current();
  std::atomic<std::int64_t> next_tile_ = 0;

  std::mutex mutex_;  ///< guards the transform and what follows
  std::size_t enqueued_ = 0;
  std::int64_t finished_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

Staging::Staging(std::size_t threads, std::size_t tile_bytes)
    : tile_bytes_(aligned_size(tile_bytes)), ring_(threads * tile_bytes_), done_(threads) {
  ring_.pin();
}

void Staging::run(StreamedTransform& transform, const Call& call, const StreamPool::Streams& streams) {
  StagedRun shared(transform, call, streams);
  {
    const auto threads = std::min(done_.size(), static_cast<std::size_t>(transform.tile_count(call)));
    std::vector<std::jthread> workers;
    for (std::size_t i = 1; i < threads; ++i) {
      workers.emplace_back([&, i] { shared.work(ring_.data() + i * tile_bytes_, done_[i]); });
    }
    shared.work(ring_.data(), done_.front());
  }
  shared.rethrow_failure();
}

}  // namespace fftune::detail

#pragma once

#include <array>
#include <optional>

#include "device/stream_pool.hpp"
#include "fft/copy/traffic.hpp"
#include "fft/planner.hpp"
#include "fft/strategies/streamed/staging.hpp"
#include "fft/strategies/tiles/tiling.hpp"

namespace fftune::detail {

inline constexpr std::array<std::string_view, 6> kStreamedWords{"tile",  "along", "streams",
                                                                "slabs", "host",  "threads"};
inline constexpr std::int64_t kMaxStagingThreads = 64;

/// The problem that the strategy inside a streamed recipe is given: a tile on the device, or a part of one.
Description device_part(const Description& problem, const Recipe& recipe);

/// Transforms arrays of which at least one is on the host. Each tile is copied to a slab on the device,
/// transformed and copied back, in the order of one stream, while other streams do the same.
///
/// Each stream's scratch holds its input slab, its output slab unless one serves both, and the child's.
class StreamedTransform final : public Transform {
 public:
  /// Throws InputError.
  StreamedTransform(const Description& problem, const Recipe& recipe, Planner& planner);

  Footprint footprint() const override;
  std::size_t unbudgeted_bytes() const override {
    return child().unbudgeted_bytes() + (staging_ ? staging_->bytes() : 0);
  }
  void load() override;
  /// Blocks if any piece of the arrays is pageable.
  void run(const Call& call) override;

  // The parts of run(), for the threads that stage pageable tiles.

  std::int64_t tile_count(const Call& call) const { return tiling_.count(call.batch); }
  TileRange tile_at(std::int64_t index, const Call& call) const;
  /// A tile laid out as a slab at `data`.
  View slab_view(Side side, const TileRange& tile, void* data, Location location) const;
  /// On `streams[lane]`, in that stream's scratch.
  void run_tile(const TileRange& tile, Call call, const StreamPool::Streams& streams, std::size_t lane,
                const Traffic::Mover& fill, const Traffic::Mover& drain);

 private:
  void enqueue(const Call& call, bool reports);
  void run_blocking(const Call& call);
  bool run_pinned(Call call);

  Tiling tiling_;
  bool is_pipeline_;
  View input_;
  View output_;
  View input_slab_;
  View output_slab_;
  std::size_t output_offset_ = 0;
  std::size_t slab_bytes_ = 0;  ///< of both
  std::size_t pinned_tile_bytes_ = 0;
  std::int64_t threads_ = 0;  ///< that stage pageable memory; with none, CUDA copies it as it is
  bool pins_;                 ///< pageable memory is registered for the call, and staged where that fails

  std::size_t stream_bytes_ = 0;
  std::optional<StreamPool> streams_;
  std::optional<Staging> staging_;
};

}  // namespace fftune::detail

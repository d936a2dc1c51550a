#pragma once

#include <optional>
#include <tuple>

#include "device/stream_pool.hpp"
#include "fft/planner.hpp"
#include "fft/strategies/tiles/frequent_set.hpp"
#include "fft/strategies/tiles/tiling.hpp"

namespace fftune::detail {

/// Transforms arrays on the device a tile at a time, over several streams. Each stream has its own scratch.
class TiledTransform final : public Transform {
 public:
  enum class LaunchMode { direct, overlap, graph };

  /// Throws InputError.
  static std::shared_ptr<TiledTransform> make(const Description& problem, const Recipe& recipe,
                                              Planner& planner);
  TiledTransform(const Description& problem, const Tiling& tiling, LaunchMode launch,
                 std::shared_ptr<Transform> tile, bool takes_all_slices);

  Footprint footprint() const override;
  void load() override;
  void expect(std::span<const std::int64_t> batches) override;
  void settle() override;
  void run(const Call& call) override;

 private:
  /// All that a graph bakes in. Scalars are compared by their bits.
  using GraphKey = std::tuple<const void*, void*, std::int64_t, void*, const void*, decltype(Call::origin),
                              std::array<const void*, kMaxOperands>, std::array<void*, kMaxWrites - 1>,
                              std::array<std::uint64_t, 2 * kMaxOperands>>;

  /// In bytes.
  struct Strides {
    std::int64_t member;
    std::int64_t slice;
    std::int64_t offset(const TileRange& tile) const { return tile.member * member + tile.first * slice; }
  };

  void launch(const Tiling& tiling, const Call& call);
  void capture(const GraphKey& key, Call call);

  Tiling tiling_;
  /// Used where there is no graph: launching small tiles one by one can be slower than not tiling.
  Tiling without_graph_;
  LaunchMode launch_;
  Strides input_{};
  Strides output_{};

  std::size_t stream_bytes_ = 0;
  std::optional<StreamPool> streams_;
  std::optional<Stream> capture_stream_;
  FrequentSet<GraphKey, CudaGraph> graphs_;
};

}  // namespace fftune::detail

#include "fft/strategies/tiles/transform.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "device/bytes.hpp"
#include "fft/strategies/tiles/tile.hpp"
#include "fftune/error.hpp"
#include "runtime/config/log.hpp"

namespace fftune::detail {
namespace {

/// A graph wants a way to run pointers that it has not seen. This gives one, if it costs next to no memory.
std::shared_ptr<Transform> untiled(const Description& whole, const Recipe& inner, const Transform& tile,
                                   Planner& planner) {
  constexpr std::size_t kTrifle = 4 * kMiB;
  try {
    std::shared_ptr<Transform> all = planner.make(whole, inner);
    const std::size_t scratch = aligned_size(all->footprint().scratch);
    return scratch <= std::max(aligned_size(tile.footprint().scratch), kTrifle) ? all : nullptr;
  } catch (const DeviceError& error) {
    if (error.sticky()) throw;
    return nullptr;
  } catch (const InputError&) {
    return nullptr;
  }
}

}  // namespace

std::shared_ptr<TiledTransform> TiledTransform::make(const Description& problem, const Recipe& recipe,
                                                     Planner& planner) {
  const Tiling tiling = Tiling::of(problem, recipe);
  const bool graph = uses_graph(recipe);
  const bool overlaps = uses_overlap(recipe);
  if (recipe.has("launch") && !graph && !overlaps && recipe.word("launch") != "direct") {
    throw InputError("launch is direct, overlap or graph");
  }
  const Recipe inner = without(recipe, kTileWords);
  std::shared_ptr<Transform> tile =
      make_tile(problem, tiling, tile_problem(problem, tiling.dim(), tiling.width()), inner, planner);
  // The transform of a whole pipeline takes no origin, so it could not run the tiles as well.
  const std::shared_ptr<Transform> all =
      graph && is_bare(problem)
          ? untiled(tile_problem(problem, tiling.dim(), tiling.length()), inner, *tile, planner)
          : nullptr;
  return std::make_shared<TiledTransform>(problem, tiling,
                                          graph      ? LaunchMode::graph
                                          : overlaps ? LaunchMode::overlap
                                                     : LaunchMode::direct,
                                          all ? all : tile, all != nullptr);
}

TiledTransform::TiledTransform(const Description& problem, const Tiling& tiling, LaunchMode launch,
                               std::shared_ptr<Transform> tile, bool takes_all_slices)
    : Transform({std::move(tile)}),
      tiling_(tiling),
      without_graph_(takes_all_slices ? Tiling(problem, tiling.dim(), tiling.length()) : tiling),
      launch_(launch) {
  const std::vector<Dim> dims = dims_of(problem);
  const auto in = static_cast<std::int64_t>(input_element_bytes(problem));
  const auto out = static_cast<std::int64_t>(output_element_bytes(problem));
  input_ = {dims[kBatchDim].istride * in, dims[tiling_.dim()].istride * in};
  output_ = {dims[kBatchDim].ostride * out, dims[tiling_.dim()].ostride * out};
}

Footprint TiledTransform::footprint() const {
  const Footprint tile = child().footprint();
  return {tile.tables, tiling_.streams() * aligned_size(tile.scratch)};
}

void TiledTransform::load() {
  child().load();
  // Now, rather than between launches or inside a capture.
  child().expect(tiling_.widths());
  if (streams_) return;
  stream_bytes_ = aligned_size(child().footprint().scratch);
  streams_.emplace(tiling_.streams());
  if (launch_ == LaunchMode::graph) capture_stream_.emplace();
}

void TiledTransform::expect(std::span<const std::int64_t> batches) {
  child().expect(without_graph_.widths());
  for (const std::int64_t batch : batches) {
    child().expect(std::array{tiling_.at(tiling_.count(batch) - 1, batch).count});
  }
}

void TiledTransform::settle() {
  child().expect(without_graph_.widths());
  child().settle();
}

void TiledTransform::run(const Call& call) {
  // Under the caller's capture the tiles end up in a graph anyway.
  if (call.capturing) return launch(tiling_, call);
  if (!capture_stream_) return launch(without_graph_, call);
  const OperandValues given = call.operands != nullptr ? *call.operands : OperandValues{};
  const GraphKey key{call.in,
                     call.out,
                     call.batch,
                     call.scratch,
                     call.filter,
                     call.origin,
                     given.arrays,
                     given.more_outputs,
                     std::bit_cast<std::array<std::uint64_t, 2 * kMaxOperands>>(given.scalars)};
  if (const CudaGraph* graph = graphs_.find(key)) return graph->launch(call.stream);
  launch(without_graph_, call);
  if (graphs_.wants(key)) capture(key, call);
}

void TiledTransform::launch(const Tiling& tiling, const Call& call) {
  const std::int64_t tiles = tiling.count(call.batch);
  // A tile wider than the recipe's takes the scratch of all streams.
  const std::int64_t wanted = tiling.width() > tiling_.width() ? 1 : tiles;
  streams_->spread(call.stream, call.capturing, wanted, [&](const StreamPool::Streams& streams) {
    for (std::int64_t index = 0; index < tiles; ++index) {
      const TileRange tile = tiling.at(index, call.batch);
      const std::size_t lane = static_cast<std::size_t>(index) % streams.size();
      Call part = call;
      OperandValues operands;
      enter_tile(part, tiling, tile, operands);
      part.in = advanced(call.in, input_.offset(tile));
      part.out = advanced(call.out, output_.offset(tiling.in_output(tile)));
      part.scratch = advanced(call.scratch, lane * stream_bytes_);
      part.stream = streams[lane];
      part.overlaps = launch_ == LaunchMode::overlap;
      child().run(part);
    }
  });
}

// Runs while the device is busy with the launch that came before it.
void TiledTransform::capture(const GraphKey& key, Call call) {
  call.stream = capture_stream_->get();
  call.capturing = true;
  try {
    graphs_.insert(key, CudaGraph(call.stream, [&] { launch(tiling_, call); }));
  } catch (const Error& error) {
    warn_once(std::string("running without CUDA graphs: ") + error.what());
    capture_stream_.reset();
  }
}

}  // namespace fftune::detail

#pragma once

// Choosing tile widths and stream counts, for tiles on the device and for those that come from the host.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "fft/planner.hpp"
#include "fft/strategies/tiles/tiling.hpp"

namespace fftune::detail {

/// A graph of more tiles takes long to build and holds much memory.
inline constexpr std::int64_t kMostTilesInGraph = 4096;
/// Tiles that are this much slower than the best recipe are not varied further.
inline constexpr double kWorthClimbing = 1.25;

/// The dimension to tile, given the memory that there is.
int preferred_dim(const Description& problem, std::size_t budget);

/// The narrowest tile whose copies reach the rate of the link.
std::int64_t link_width(const Description& problem, int dim);

/// The recipe in tiles of about `tile_bytes`. They are narrower, and then on fewer streams, if that is needed
/// to leave room for the arrays that they are timed on.
Recipe in_tiles(const Task& task, Recipe recipe, std::size_t tile_bytes, std::int64_t streams,
                Planner& planner);

/// False where the sample is too small to show what the tiles do.
bool is_worth_timing(const Task& task, const Recipe& recipe);

/// Adds the recipe with each of the values that lies between 1 and `most`.
void vary(const Recipe& recipe, std::string_view name, std::int64_t most,
          std::initializer_list<std::int64_t> values, std::vector<Recipe>& recipes);

/// The recipe with a wider or narrower tile, and with more or fewer streams.
std::vector<Recipe> tile_neighbours(const Description& problem, const Recipe& recipe);

/// The fastest recipe in tiles of each strategy, if it is close enough to the best of all to be varied.
std::vector<Recipe> best_tiles(std::span<const Timing> timings);

/// Whether the best of the recipe's strategy is so near the best of all that tiles or a patient plan could
/// put it ahead. It suits a strategy that has no faster recipes to come, as cuFFT has none.
bool could_catch_up(const Recipe& recipe, std::span<const Timing> timings);

/// The recipe with each combination of the values that the user gave for these words.
std::vector<Recipe> with_narrowed(const Task& task, const Recipe& recipe,
                                  std::initializer_list<std::string_view> names, Planner& planner);

/// The widest tile on one stream that fits the task's budget, or else the one that needs least.
Recipe widest_tile(const Task& task, const Recipe& recipe, Planner& planner);

}  // namespace fftune::detail

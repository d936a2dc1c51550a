#include "launch/reduction_space.hpp"

#include <algorithm>
#include <cmath>

#include "fftune/detail/reduce_items.hpp"
#include "fftune/error.hpp"
#include "tune/combinations.hpp"
#include "tune/narrowing.hpp"

namespace fftune::detail {
namespace {

constexpr std::int64_t kMostBlocksPerMember = 65535;
constexpr std::int64_t kMostHostThreads = 1024;
constexpr std::int64_t kMostWarpsPerBlock = 32;

std::int64_t blocks_per_sm(const ReductionSpace& task, const ReductionShape& shape) {
  const std::size_t shared = task.shared_bytes(shape);
  if (shared > kPlainSharedBytes) return 0;
  return resident_blocks(task.limits, task.kernels.at(shape.items_per_thread), shape.block_threads(), shared);
}

Space reduction_space_with(const ReductionSpace& task, const std::vector<std::int64_t>& grids,
                           const std::vector<std::int64_t>& threads) {
  Space space;
  if (task.kernels.empty()) {
    return space.add("threads", threads).require([](const Recipe& recipe) {
      return recipe["threads"] >= 1 && recipe["threads"] <= kMostHostThreads;
    });
  }
  space.add("block", doublings(kWarpSize, task.limits.max_threads_per_block));
  std::vector<std::int64_t> even_rows = steps(1, std::min(task.rows, kMostWarpsPerBlock));
  std::erase_if(even_rows, [&](std::int64_t height) { return task.rows % height != 0; });
  if (even_rows.size() > 1) space.add("block_y", even_rows);
  const std::int64_t deepest = std::min({task.batch, task.max_batch_per_block, kMostWarpsPerBlock});
  if (deepest > 1) space.add("block_z", doublings_and(deepest));
  std::vector<std::int64_t> unrolls;
  for (const auto& [items_per_thread, traits] : task.kernels) unrolls.push_back(items_per_thread);
  return space.add("grid", grids).add("ept", unrolls).require([task](const Recipe& recipe) {
    const ReductionShape shape(recipe);
    return shape.grid >= 1 && shape.grid <= kMostBlocksPerMember && blocks_per_sm(task, shape) > 0;
  });
}

std::int64_t covering_grid(const ReductionSpace& task, const ReductionShape& shape) {
  return blocks_to_cover(task.items, shape.block * shape.items_per_thread);
}

/// The launch's threads, over those that the device holds at once.
double device_loads(const ReductionSpace& task, const ReductionShape& shape) {
  const std::int64_t capacity =
      task.limits.sm_count * most_resident_threads(task.limits, task.kernels.at(shape.items_per_thread));
  return static_cast<double>(task.groups(shape) * shape.grid) * static_cast<double>(shape.block_threads()) /
         static_cast<double>(capacity);
}

// Too few blocks leave the device idle, and too many lengthen the last block's work.
bool is_worth_timing(const ReductionSpace& task, const ReductionShape& shape,
                     const std::vector<std::int64_t>& grids) {
  constexpr double kLeastLoad = 0.45;
  constexpr double kMostLoads = 4.1;
  constexpr std::int64_t kMostRoundsWhenSmall = 4;
  const std::int64_t covering = covering_grid(task, shape);
  const auto covers_sooner = [&](std::int64_t grid) { return grid >= covering && grid < shape.grid; };
  const std::int64_t most = most_resident_threads(task.limits, task.kernels.at(shape.items_per_thread));
  const bool fills_sm = 3 * blocks_per_sm(task, shape) * shape.block_threads() > 2 * most;
  if (!fills_sm || std::ranges::any_of(grids, covers_sooner)) return false;
  const double loads = device_loads(task, shape);
  return (loads >= kLeastLoad || kMostRoundsWhenSmall * shape.grid >= covering) &&
         (loads <= kMostLoads || shape.grid == 1);
}

double oddness(const ReductionSpace& task, const ReductionShape& shape) {
  const auto octaves = [](double ratio) { return std::abs(std::log2(ratio)); };
  if (task.kernels.empty()) {
    constexpr double kItemsWorthAThread = 1 << 17;
    const double work = static_cast<double>(task.items) * static_cast<double>(task.rows * task.batch);
    return octaves(static_cast<double>(shape.threads) / std::max(work / kItemsWorthAThread, 1.0));
  }
  const double usual_width = std::clamp(static_cast<double>(task.items) / 4, 32.0, 256.0);
  return octaves(static_cast<double>(shape.block) / usual_width) +
         octaves(static_cast<double>(shape.block_threads()) / 256) + octaves(device_loads(task, shape)) / 2 +
         octaves(static_cast<double>(shape.items_per_thread) / 16) / 8;
}

}  // namespace

ReductionShape::ReductionShape(const Recipe& recipe)
    : block(recipe.value_or("block", 1)),
      block_y(recipe.value_or("block_y", 1)),
      block_z(recipe.value_or("block_z", 1)),
      grid(recipe.value_or("grid", 1)),
      items_per_thread(recipe.value_or("ept", 1)),
      threads(recipe.value_or("threads", 1)) {}

Space ReductionSpace::legal() const {
  return reduction_space_with(*this, proposed_grids(limits), doublings_and(limits.sm_count));
}

Space ReductionSpace::promising(const std::vector<Parameter>& narrowing) const {
  const std::vector<std::int64_t> grids = proposed_grids(limits);
  Space whole =
      reduction_space_with(*this, narrowed_values_or(narrowing, "grid", grids),
                           narrowed_values_or(narrowing, "threads", doublings_and(limits.sm_count)));
  if (kernels.empty() || std::ranges::count(narrowing, "grid", &Parameter::name) != 0) return whole;
  Space pruned = whole;
  pruned.require([task = *this, grids](const Recipe& recipe) {
    return is_worth_timing(task, ReductionShape(recipe), grids);
  });
  return find_candidate(narrowed(pruned, narrowing), [](const Recipe&) { return true; }) ? pruned : whole;
}

bool ReductionSpace::is_legal(const Recipe& recipe) const {
  const ReductionShape shape(recipe);
  return reduction_space_with(*this, {shape.grid}, {shape.threads}).contains(recipe);
}

Recipe ReductionSpace::conventional(const std::vector<Parameter>& narrowing, std::size_t budget) const {
  std::optional<Recipe> plainest;
  std::optional<std::size_t> least_bytes;
  for (const Space& space : {promising(narrowing), legal()}) {
    for_each_combination(narrowed(space, narrowing), [&](const Combination&, const Recipe& recipe) {
      const ReductionShape shape(recipe);
      const std::size_t bytes = workspace_bytes(shape);
      least_bytes = std::min(bytes, least_bytes.value_or(bytes));
      if (bytes <= budget && (!plainest || oddness(*this, shape) < oddness(*this, ReductionShape(*plainest))))
        plainest = recipe;
      return true;
    });
    if (plainest) return *plainest;
  }
  if (least_bytes) throw OutOfMemory("a reduction", *least_bytes, budget);
  throw InputError("a reduction's value of " + std::to_string(value_bytes) +
                   " bytes is too large for the GPU");
}

std::size_t ReductionSpace::shared_bytes(const ReductionShape& shape) const {
  if (shape.block * shape.block_y == kWarpSize) return 0;
  return static_cast<std::size_t>(shape.block_threads() / kWarpSize) * words_in(value_bytes) *
         sizeof(unsigned);
}

std::size_t ReductionSpace::ticket_bytes(const ReductionShape& shape) const {
  return shape.grid == 1 ? 0 : static_cast<std::size_t>(groups(shape)) * sizeof(unsigned);
}

std::size_t ReductionSpace::workspace_bytes(const ReductionShape& shape) const {
  if (shape.grid == 1) return 0;
  return ticket_bytes(shape) +
         static_cast<std::size_t>(batch * shape.grid) * words_in(value_bytes) * sizeof(unsigned);
}

}  // namespace fftune::detail

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "fft/kernels/lower/join.hpp"
#include "fftune/recipe.hpp"
#include "graph/description.hpp"

namespace fftune::passes {

/// A recipe, taken apart.
struct Design {
  Route route;
  std::vector<Variant> variants;  ///< one for each pass
};

/// One pass makes a recipe of the strategy `block`; more make one of `passes`, with numbered names.
Recipe recipe_of(const Design& design);
/// Throws InputError.
Design design_of(const Recipe& recipe);

/// One kernel: a pass, or several that are joined.
struct KernelLaunch {
  PassRange range;
  Join join{};
  int wave = 0;  ///< the blocks that fill the GPU
  /// It is safe to start before the kernel ahead of it on the stream has ended.
  bool may_overlap = false;
};

/// The passes of a recipe and their launches, in order. The passes' tables lie one after another.
struct Program {
  std::vector<LoweredKernel> specs;
  std::vector<KernelLaunch> launches;
  std::array<std::size_t, kScratchArrays> scratch_offsets{};
  std::size_t counters_offset = 0;  ///< in the scratch
  std::size_t scratch_bytes = 0;
  std::size_t table_bytes = 0;
  /// Each write that adds to its output, with the bytes of an entry of the batch there.
  std::vector<std::pair<std::size_t, std::size_t>> scattered;

  std::span<const LoweredKernel> specs_of(std::size_t launch) const {
    return launches[launch].range.of(specs);
  }
};

/// Throws InputError, with the reason, when the recipe does not suit the problem or the device.
Program program_of(const detail::Description& problem, const Recipe& recipe,
                   const detail::DeviceLimits& limits);

/// The memory of one execution.
struct Buffers {
  const void* in;
  void* out;
  void* scratch;
  const void* tables;
  const void* filter;
  const detail::OperandValues* operands = nullptr;
  std::span<const std::int64_t> origin{};
  const detail::Description* actual = nullptr;  ///< as in detail::Call
};

/// What must be zero before the first launch.
std::vector<std::span<std::byte>> outputs_to_clear(const Program& program, const Buffers& buffers,
                                                   std::int64_t batch);

/// What one of the launches takes on a call.
class LaunchArguments {
 public:
  LaunchArguments(const Program& program, std::size_t index, const Buffers& buffers, std::int64_t batch);
  LaunchArguments(const LaunchArguments&) = delete;
  LaunchArguments& operator=(const LaunchArguments&) = delete;

  /// The kernel's parameter. Each kind of kernel takes as much of it as it needs.
  void* parameter() { return parameter_; }
  unsigned grid() const { return grid_; }
  /// What must be zero when the kernel starts.
  std::span<std::byte> counters() const;
  /// Whether the arrays need the kernel of for_any_alignment().
  bool needs_spare() const { return needs_spare_; }

 private:
  void add_sizes(const LoweredKernel& spec, const detail::Description& actual, std::int64_t batch);

  kernels::JoinedArguments<kernels::kMaxJoined> all_;
  kernels::AnySizeArguments sized_;
  void* parameter_ = &all_;
  bool joins_;
  unsigned grid_ = 0;
  bool needs_spare_ = false;
};

// A real array need only be aligned to one element. Fused kernels that assume two are faster, and much
// quicker to compile than ones that check, so the rare call that is not so aligned gets a kernel of its own.
bool needs_aligned_pairs(std::span<const LoweredKernel> specs);
std::vector<LoweredKernel> for_any_alignment(std::span<const LoweredKernel> specs);

// Both are of the kernel that runs these passes, in bytes.
std::size_t shared_bytes(std::span<const LoweredKernel> specs);
std::size_t ticket_offset(std::span<const LoweredKernel> specs);

}  // namespace fftune::passes

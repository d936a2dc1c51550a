#pragma once

#include <map>
#include <memory>
#include <optional>

#include "device/jit.hpp"
#include "device/jit_work.hpp"
#include "fft/kernels/device/operands.hpp"
#include "fft/planner.hpp"
#include "fft/strategies/unfused/source.hpp"
#include "fft/strategies/unfused/work_array.hpp"

namespace fftune::detail {

/// Runs a pipeline a chunk of members at a time: element-wise steps around the bare transforms of a
/// WorkArray, which are its children. The scratch holds the work array, the sums of a reduction, and then the
/// children's.
class UnfusedTransform final : public Transform {
 public:
  /// The most members, up to `wanted`, that make a chunk.
  static std::int64_t chunk_within(const Description& problem, std::int64_t wanted);

  UnfusedTransform(const Description& problem, const WorkArray& work, Children transforms, Planner& planner);

  Footprint footprint() const override;
  void prefetch() override;
  bool is_ready() override;
  void load() override;
  void unload() override;
  void expect(std::span<const std::int64_t> batches) override;
  void settle() override;
  void keep_code() override;
  void run(const Call& call) override;

 private:
  using Chunk = kernels::unfused::Chunk;
  using Step = kernels::unfused::Step;

  void run_chunk(Chunk chunk, kernels::UserArguments& arguments, Call call);
  void launch(Step step, std::int64_t items, Chunk chunk, kernels::UserArguments& arguments,
              cudaStream_t stream) const;

  bool reads_input_;
  bool writes_output_;
  std::int64_t batch_;
  std::int64_t members_per_entry_;  ///< of the batch
  std::int64_t chunk_members_;
  std::int64_t run_;
  std::int64_t lanes_;
  // Of one member: elements that each step goes over, and bytes of a side that the children work on.
  std::int64_t loaded_;
  std::int64_t bins_;
  std::int64_t stored_;
  std::int64_t input_bytes_;
  std::int64_t output_bytes_;
  std::size_t work_bytes_;
  std::size_t sums_bytes_;

  ElementwiseSource source_;
  std::shared_ptr<BackgroundWork> cubin_;
  std::shared_ptr<CubinStore> store_;
  std::optional<LoadedKernel> kernels_;
  std::map<Step, const void*> functions_;
};

}  // namespace fftune::detail

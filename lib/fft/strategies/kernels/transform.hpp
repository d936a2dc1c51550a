#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "device/buffer.hpp"
#include "device/jit.hpp"
#include "device/jit_work.hpp"
#include "fft/kernels/lower/program.hpp"
#include "fft/planner.hpp"

namespace fftune::detail {

/// A program of our own kernels on the GPU: it compiles them, fills their tables, and launches them.
class KernelTransform final : public Transform {
 public:
  KernelTransform(std::shared_ptr<const passes::Program> program, Description problem,
                  const Planner& planner);

  Footprint footprint() const override;
  std::size_t unbudgeted_bytes() const override { return stand_in_ ? stand_in_->unbudgeted_bytes() : 0; }
  bool is_single_pass() const override { return program_->launches.size() == 1; }

  bool needs_compiler(bool settles) const override;
  void prefetch() override;
  void prefetch_spares() override;
  bool is_ready() override;
  void abandon() override;
  void load() override;
  bool load_a_kernel() override;
  void unload() override;
  void settle() override;
  void keep_code() override;
  void run(const Call& call) override;

 private:
  using Work = std::shared_ptr<BackgroundWork>;

  /// Fills in the three lists of work, without starting any.
  void name_work();
  std::span<const passes::LoweredKernel> specs_of(std::size_t launch) const {
    return program_->specs_of(launch);
  }
  Work cubin_of(std::span<const passes::LoweredKernel> specs) const;
  DeviceBuffer uploaded_tables() const;
  /// The kernel of a launch for arrays that are not aligned to pairs. A sweep does without these.
  const LoadedKernel& spare_kernel(std::size_t launch);
  /// A green context holds smaller clusters than the whole GPU, and any stream may belong to one.
  bool has_room_on(cudaStream_t stream);
  /// For such a stream: the plain recipe, which needs no verifying.
  void run_stand_in(Call call);

  std::shared_ptr<const passes::Program> program_;
  Description problem_;
  DeviceLimits limits_;
  std::shared_ptr<CubinStore> store_;
  std::shared_ptr<Allocator> allocator_;

  std::vector<Work> cubins_;    ///< of each launch, then any spares; held so that a clone compiles nothing
  std::vector<Work> contents_;  ///< of the tables of each pass in turn
  std::vector<Work> slow_;      ///< those of both that are worth a thread
  std::size_t kept_ = 0;        ///< so many cubins are in the store
  DeviceBuffer tables_;         ///< outlasts the kernels, whose unloading waits for their work
  std::vector<LoadedKernel> loading_;  ///< until all are, and the tables too
  std::vector<LoadedKernel> kernels_;
  std::map<std::size_t, LoadedKernel> spare_kernels_;
  bool fits_the_gpu_ = false;  ///< its clusters are known to, outside green contexts
  bool is_chosen_ = false;     ///< by a plan. A sweep must not time or verify the stand-in under its name.
  std::shared_ptr<Transform> stand_in_;
  std::size_t stand_in_scratch_ = 0;
};

}  // namespace fftune::detail

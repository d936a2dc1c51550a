#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "host/buffer.hpp"
#include "host/pass.hpp"
#include "host/transform.hpp"

namespace fftune::detail::host {

/// A recipe built for a bare problem.
class Executor final : public HostTransform {
 public:
  Executor(const Problem& problem, HostRecipe method);

  /// What the constructor allocates. FFTW's own tables, of which the second gives a bound, are not counted.
  static std::size_t workspace_bytes(const Problem& problem, HostRecipe method);
  static std::size_t table_bytes(const Problem& problem, HostRecipe method);
  /// Throws OutOfMemory if there is no room now for what FFTW allocates. The constructor and execute do so
  /// too.
  static void require_room_for(const Problem& problem, HostRecipe method);

  void set_filter(const void* filter) override;
  void execute(const void* in, void* out, std::int64_t batch, const OperandValues& operands = {}) override;
  Buffer& factors() override { return spectrum_; }

 private:
  struct Schedule;
  Executor(Problem problem, HostRecipe method, const Schedule& schedule);

  Problem problem_;
  HostRecipe method_;
  std::vector<Step> steps_;
  std::vector<std::unique_ptr<HostPass>> passes_;
  std::int64_t round_members_;
  std::size_t fftw_buffers_;
  bool has_run_ = false;
  Buffer scratch_;
  Buffer tile_buffers_;
  Buffer spectrum_;
  Workers workers_;
};

}  // namespace fftune::detail::host

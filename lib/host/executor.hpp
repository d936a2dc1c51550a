#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "host/fftw_memory.hpp"
#include "host/pass.hpp"
#include "host/transform.hpp"

namespace fftune::detail::host {

/// A recipe built for a bare problem.
class Executor final : public HostTransform {
 public:
  /// All that can be known without allocating.
  struct Schedule {
    Schedule(const Problem& problem, HostRecipe method);
    /// Throws OutOfMemory if there is no room now for what FFTW allocates. An executor checks that too.
    void require_room_for_fftw(int threads) const { require_room(fftw_tables + fftw_buffers, threads); }
    /// What an executor allocates, besides the filter's spectrum.
    std::size_t bytes() const { return scratch_bytes + buffer_bytes; }

    std::vector<PassSpec> specs;
    std::int64_t round_members;
    std::size_t scratch_bytes;
    std::size_t buffer_bytes = 0;
    std::size_t fftw_tables = 0;  ///< this and the next are bounds on what FFTW allocates
    std::size_t fftw_buffers = 0;
  };

  Executor(const Problem& problem, HostRecipe method);

 private:
  void transform_filters(const void* signals, std::byte* spectra) override;
  void run(const void* in, void* out, std::int64_t batch, const OperandValues& operands) override;

  Problem problem_;
  HostRecipe method_;
  Schedule schedule_;
  std::vector<std::unique_ptr<HostPass>> passes_;
  bool has_run_ = false;
  Buffer scratch_;
  Buffer tile_buffers_;
};

}  // namespace fftune::detail::host

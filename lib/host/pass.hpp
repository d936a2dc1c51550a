#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "host/pass_specs.hpp"
#include "host/workers.hpp"

namespace fftune::detail::host {

/// What one run of a pass works on. The pointers are those of the first member.
struct PassArguments {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  std::int64_t members = 1;
  Workers* workers = nullptr;
  std::byte* buffers = nullptr;  ///< tile_buffer_bytes() for each worker, aligned to 64
};

/// A PassSpec, built.
class HostPass {
 public:
  virtual ~HostPass() = default;
  virtual void run(const PassArguments& arguments) = 0;
};

/// Leaves a whole fft pass to one FFTW plan, on FFTW's own threads.
std::unique_ptr<HostPass> make_fftw_pass(const PassSpec& spec, Precision precision, bool inplace,
                                         int threads);

/// Transforms one axis, `width` lines at a time, through a buffer that stays in the CPU's cache.
std::unique_ptr<HostPass> make_tiled_pass(const PassSpec& spec, Precision precision, std::int64_t width);
std::size_t tile_buffer_bytes(const PassSpec& spec, Precision precision, std::int64_t width);

/// A scale or multiply pass.
std::unique_ptr<HostPass> make_pointwise_pass(const PassSpec& spec, Precision precision);

}  // namespace fftune::detail::host

#pragma once

#include <cufft.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "fft/strategies/cufft/layout.hpp"

namespace fftune::detail {

/// A cuFFT plan that allocates no work area of its own.
class CufftHandle {
 public:
  CufftHandle();
  ~CufftHandle();
  CufftHandle(const CufftHandle&) = delete;
  CufftHandle& operator=(const CufftHandle&) = delete;

  cufftHandle get() const noexcept { return handle_; }

 private:
  cufftHandle handle_ = 0;
};

struct CufftPiece {
  CufftHandle handle;
  std::size_t work_bytes = 0;
};

/// cuFFT takes as long to give a work size as to plan. So while one of these lives, its thread plans instead
/// of asking, and the runners that it then loads take those plans.
class PlanningAhead {
 public:
  using Pieces = std::map<std::vector<long long>, std::unique_ptr<CufftPiece>>;

  PlanningAhead();
  ~PlanningAhead();
  PlanningAhead(const PlanningAhead&) = delete;
  PlanningAhead& operator=(const PlanningAhead&) = delete;

 private:
  Pieces pieces_;
  Pieces* outer_;
};

/// Runs one strided FFT through cuFFT, on any part of its batch. A cuFFT plan has a fixed batch, so once
/// settled this keeps one for each power of two and joins them.
class CufftRunner {
 public:
  explicit CufftRunner(CufftLayout layout);

  /// cuFFT's real work area on the current device, and the bounce buffer.
  static std::size_t scratch_bytes(const CufftLayout& layout);

  /// As Transform::unbudgeted_bytes().
  std::size_t table_bytes() const;

  void execute(const void* in, void* out, std::int64_t batch, void* scratch, cudaStream_t stream);
  /// As in Transform.
  void expect(std::span<const std::int64_t> batches);
  void expect_any_batch() { joins_pieces_ = true; }
  void settle();

 private:
  bool may_misalign() const;
  void plan_for(std::int64_t repeats);
  void plan_on_demand(std::int64_t repeats, cudaStream_t stream);
  void plan_powers_of_two(std::int64_t up_to);
  void run_repeats(const void* in, void* out, std::int64_t repeats, void* scratch, cudaStream_t stream);
  void run_piece(const CufftPiece& piece, const void* in, void* out, void* scratch,
                 cudaStream_t stream) const;

  CufftLayout layout_;
  std::size_t work_bytes_;
  std::int64_t bounce_repeats_;
  std::map<std::int64_t, std::unique_ptr<CufftPiece>, std::greater<>> pieces_;  ///< by repeats
  std::set<std::int64_t> tried_;  ///< also those that were too hungry
  bool joins_pieces_ = false;
  bool settled_ = false;
};

}  // namespace fftune::detail

#pragma once

#include <memory>
#include <optional>

#include "device/buffer.hpp"
#include "fft/strategies/cufft/runner.hpp"
#include "fft/transform.hpp"
#include "problem/extras.hpp"

namespace fftune::detail {

/// The filter of a bare conv or corr problem, as an in-place transform of its own.
Problem inplace_filter_problem(const Problem& problem);

/// Of all of a problem's filters as the user gives them, and in the form that Call::filter has. 0 if it takes
/// none.
std::size_t filter_bytes(const FullProblem& problem);
std::size_t spectra_bytes(const FullProblem& problem);

/// Whether it is a pipeline whose filters go through a transform of filter_problem().
bool needs_filter_transform(const FullProblem& problem);

/// The start of the scratch, which holds the spectra of the filters that one call brings as signals.
std::size_t filter_scratch_bytes(const FullProblem& problem);

/// Brings filters into the form that Call::filter has. Of a call, it uses the scratch and the stream.
class Filter {
 public:
  /// `forward` is given if needs_filter_transform(). cuFFT transforms the filter of a bare problem.
  Filter(const FullProblem& problem, std::shared_ptr<Allocator> allocator,
         std::shared_ptr<Transform> forward = nullptr);

  /// Keeps a copy. It is packed, on the host or the device. Many pipelines never do, so the first allocates.
  void set(const void* filter, const Call& call);
  void copy_from(const Filter& other, cudaStream_t stream);
  /// Null unless needs_filter_transform(). Another may take its place once it is loaded.
  std::shared_ptr<Transform>& forward() noexcept { return forward_; }
  const void* spectrum() const noexcept { return kept_.data(); }
  /// What it holds now, cuFFT's share included.
  std::size_t held_bytes() const;

  /// Gives the call the spectrum of a filter on the device, and leaves the one that was set alone. It takes
  /// room for it off the call's scratch.
  void use_for(Call& call, const void* filter);

 private:
  void allocate();
  void transform_bare(const void* filter, void* spectrum, const Call& call);
  void transform(const void* filter, void* spectrum, Call call) const;

  FullProblem problem_;
  std::shared_ptr<Allocator> allocator_;
  std::shared_ptr<Transform> forward_;
  std::size_t scratch_bytes_;
  std::optional<CufftRunner> runner_;
  DeviceBuffer kept_;
};

/// What a plan needs: its transforms' memory, and its Filter's if it has one. They share the scratch.
Footprint with_filter(const FullProblem& problem, Footprint transforms);
/// `filter_transform` may be null.
Footprint footprint_of(const FullProblem& problem, const Transform& root, const Transform* filter_transform);

}  // namespace fftune::detail

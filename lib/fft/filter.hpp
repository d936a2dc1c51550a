#pragma once

#include <memory>

#include "device/buffer.hpp"
#include "fft/transform.hpp"
#include "graph/members.hpp"

namespace fftune::detail {

/// The start of the scratch, which holds the spectra of the filters that one call brings as signals.
std::size_t filter_scratch_bytes(const Description& problem);

/// Whether the filters are signals so short that a transform which takes_taps() may be the fastest.
bool has_short_filter(const Description& problem);

/// Brings filters into the form that Call::filter has. Of a call, it uses the scratch and the stream.
class Filter {
 public:
  /// `forward` is a transform of filter_problem(). Without one, filters stay as they are given.
  Filter(const Description& problem, std::shared_ptr<Allocator> allocator,
         std::shared_ptr<Transform> forward);

  /// Keeps a copy. It is packed, on the host or the device. A pipeline's first allocates.
  void set(const void* filter, const Call& call);
  void copy_from(const Filter& other, cudaStream_t stream);
  /// May be null. Another may take its place once it is loaded.
  std::shared_ptr<Transform>& forward() noexcept { return forward_; }
  const void* spectrum() const noexcept { return kept_.data(); }
  /// Short ones are kept so too, since such a transform may take over.
  const void* as_given() const noexcept;
  /// What it holds now, cuFFT's share included.
  std::size_t held_bytes() const;

  /// Gives the call the spectrum of a filter on the device, and leaves the one that was set alone. It takes
  /// room for it off the call's scratch. `signals` is the call's filter_problem(), if that is not the plan's.
  void use_for(Call& call, const void* filter, const Description* signals = nullptr);

 private:
  void allocate();
  void transform(const void* filter, void* spectrum, Call call, const Description* signals = nullptr) const;

  Tensor given_;
  bool takes_any_size_;
  std::size_t spectra_bytes_;  ///< 0 without a forward transform
  std::size_t given_bytes_;    ///< that are kept after those
  std::shared_ptr<Allocator> allocator_;
  std::shared_ptr<Transform> forward_;
  DeviceBuffer kept_;
};

/// What a plan needs: its transforms' memory, and its Filter's if it has one. They share the scratch.
Footprint with_filter(const Description& problem, Footprint transforms);
/// `filter_transform` may be null.
Footprint footprint_of(const Description& problem, const Transform& root, const Transform* filter_transform);

}  // namespace fftune::detail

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

/// Brings filters into the form that a root takes as Call::filter. Of a call, it uses the scratch and the
/// stream.
class Filter {
 public:
  /// `forward` is a transform of filter_problem(). Without one, filters stay as they are given.
  Filter(const Description& problem, std::shared_ptr<Allocator> allocator,
         std::shared_ptr<Transform> forward);

  /// Keeps a copy. It is packed, on the host or the device. A pipeline's first allocates.
  void set(const void* filter, const Call& call);
  void copy_from(const Filter& other, const Call& call);
  /// The one that was set.
  const void* kept() const noexcept { return (gives_spectra_ ? spectra_ : given_).data(); }
  /// Gives the call a filter on the device, and leaves the one that was set alone. It takes room for a
  /// spectrum off the call's scratch. `signals` is the call's filter_problem(), if that is not the plan's.
  void use_for(Call& call, const void* filter, const Description* signals = nullptr) const;
  /// What it holds now, cuFFT's share included.
  std::size_t held_bytes() const;

  /// Null unless the root takes its spectra.
  std::shared_ptr<Transform> forward() const noexcept { return gives_spectra_ ? forward_ : nullptr; }
  /// Whether `root` may take over. Spectra that were given up do not come back.
  bool can_serve(const Transform& root) const noexcept {
    return gives_spectra_ || !is_signal_ || root.takes_taps();
  }
  /// The transform that it needs beside such a root: `offered`, its own, or none. If the plan `was_captured`,
  /// a graph may go on reading the spectra that were set.
  std::shared_ptr<Transform> forward_for(const Transform& root, const std::shared_ptr<Transform>& offered,
                                         bool was_captured) const;
  /// Takes that transform, loaded, and gives back the one that it had. No call may be in flight but in
  /// graphs.
  std::shared_ptr<Transform> serve(const Transform& root, std::shared_ptr<Transform> forward);

 private:
  void allocate();
  void transform(const void* filter, void* spectrum, Call call, const Description* signals = nullptr) const;

  Tensor tensor_;  ///< as it is given
  bool is_signal_;
  bool takes_any_size_;
  bool gives_spectra_;
  std::size_t spectra_bytes_;  ///< 0 without a forward transform
  std::size_t given_bytes_;    ///< with one, 0 unless a root that takes the taps may follow
  std::shared_ptr<Allocator> allocator_;
  std::shared_ptr<Transform> forward_;
  DeviceBuffer spectra_;
  DeviceBuffer given_;
};

/// What a plan needs: its transforms' memory, and its Filter's if it has one. They share the scratch.
Footprint with_filter(const Description& problem, Footprint transforms);
/// `filter_transform` may be null.
Footprint footprint_of(const Description& problem, const Transform& root, const Transform* filter_transform);

}  // namespace fftune::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "fft/copy/view.hpp"

namespace fftune::detail {

/// Why Blocks cannot cut a convolution whose filters are signals. Empty if it can.
std::string_view obstacle_to_blocks(const Description& problem);

/// Cuts one member of a convolution into blocks that overlap by the filter's reach. The circular convolution
/// of a block is right wherever it does not wrap around, and those parts tile the output.
///
/// A slab is a box of neighbouring blocks, which lie in it as they do in the signal. Lists and views have an
/// entry for each transformed axis.
class Blocks {
 public:
  using Sizes = std::vector<std::int64_t>;

  /// Blocks of these `lengths`, and so many of them in a slab. Throws InputError.
  Blocks(const Description& problem, const Sizes& lengths, const Sizes& counts);
  /// One block in a slab.
  Blocks(const Description& problem, const Sizes& lengths)
      : Blocks(problem, lengths, Sizes(lengths.size(), 1)) {}
  /// Blocks of about `reaches` times the filter, in slabs of about `slab_bytes`.
  static Blocks usual(const Description& problem, std::size_t slab_bytes, std::int64_t reaches = 4);
  /// The same blocks, as many in a slab as fit about `slab_bytes`.
  Blocks filling(std::size_t slab_bytes) const;
  /// With fewer blocks in a slab, or else shorter ones. Nothing once they would be little but overlap.
  std::optional<Blocks> smaller() const;

  const Description& problem() const noexcept { return problem_; }
  Sizes lengths() const;
  Sizes counts() const;
  /// Of one member.
  std::int64_t slab_count() const;

  /// Convolves the blocks of a slab on the device with one spectrum, into a slab of the output.
  Description slab_problem() const;
  /// Convolves every block of every member, from the problem's input to its output. Its one array holds the
  /// blocks' spectra. Throws InputError if that takes too many axes.
  Description whole_problem() const;
  /// The points that it transforms for one member.
  double points() const;
  /// Makes a block's spectrum of every filter.
  Description spectra_problem() const;

  /// That side of a member. The input's coordinates are its elements.
  View member_view(Side side, std::int64_t member, const void* array, Location location) const;
  /// An input slab's coordinates are positions of the whole transform, which go on past its ends. An output
  /// slab's are elements, and may go past the last.
  View slab_view(Side side, std::int64_t slab, void* data) const;
  /// What a member's input has for a slab, in the slab's coordinates. The rest is zero.
  Views pieces(const View& input, const View& slab) const;

 private:
  struct Axis {
    int dim;
    std::int64_t positions;
    std::int64_t taps;
    std::int64_t first;  ///< the position of the first output
    std::int64_t outputs;
    bool is_last;
    std::int64_t length = positions;  ///< of a block
    std::int64_t count = 1;           ///< in a slab

    /// Of the positions of a block, those that wrap around. They are rounded up to whole sectors of memory.
    std::int64_t waste() const;
    /// The outputs of a block. One of the whole length wraps around just as the problem does.
    std::int64_t hop() const;
    std::int64_t blocks() const;
    std::int64_t slabs() const;
    /// At most so many, and no more than the same number of slabs takes.
    void set_count(std::int64_t most);
  };

  explicit Blocks(Description problem);
  /// Of the positions of a block, those before its first output.
  std::int64_t lead(const Axis& axis) const;
  Sizes slab_shape(Side side) const;
  /// From the positions that the blocks read, which may lie beyond the transform's, to the input's elements.
  AxisMap input_segments(const Axis& axis) const;

  Description problem_;
  std::vector<Axis> axes_;
};

}  // namespace fftune::detail

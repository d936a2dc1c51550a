#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "graph/description.hpp"
#include "graph/evaluator.hpp"
#include "host/convert.hpp"

namespace fftune::detail::host {

/// What the leaves of a graph read in one call.
struct Inputs {
  std::array<const void*, Description::kFirstOperand + kMaxOperands + 1> tensors = {};
  const std::complex<double>* scalars = nullptr;
  std::int64_t member_bytes = 0;  ///< of a stage's result, in which members lie one after another
};

/// Works out a value of a graph along a row: a line of one member along the last of the other dimensions.
/// Rows count in row-major order over the positions of the rest of those. Each thread needs its own.
class RowValues {
 public:
  /// Those of a stage's input, and those that a write takes, with its gathers.
  RowValues(const Description& problem, const Stage& stage);
  RowValues(const Description& problem, const Write& write);
  /// Of `after`, at the elements of an output of that shape. A member spans the dimensions that are `inner`.
  /// Without a value it can only seek.
  RowValues(const Description& problem, std::optional<NodeId> after, const std::vector<std::int64_t>& shape,
            const std::vector<bool>& inner);

  /// Neighbouring positions of the row.
  struct Block {
    std::int64_t position;
    std::int64_t count;
    int step;  ///< from the element of one to that of the next
  };

  /// Where the elements of a block lie in a tensor.
  struct Located {
    static constexpr std::int64_t kNowhere = INT64_MIN;

    std::int64_t first = 0;
    std::int64_t step = 0;
    const std::int64_t* each = nullptr;  ///< unless they are evenly spaced

    std::int64_t operator[](std::int64_t i) const { return each != nullptr ? each[i] : first + step * i; }
  };

  /// Goes to a row. False if the map leaves it out.
  bool seek(std::int64_t member, std::int64_t row);

  /// Calls `use` for each block that the map holds. `result` is the row of the stage before, or of totals in
  /// double precision.
  template <class Use>
  void each_block(const Inputs& inputs, const std::byte* result, const Use& use) {
    for (const Segment& segment : line_.segments) {
      for (std::int64_t position = segment.first; position < segment.end; position += longest_block_) {
        const Block block = block_at(segment, position);
        use(block, is_result_ ? result + position * value_bytes_
                              : compute(values_[0], inputs, block, result, nullptr));
      }
    }
  }

  /// How many rows fill() takes as one, where they are short and lie end to end in everything that it reads.
  std::int64_t joined_rows() const { return joined_rows_; }
  /// Puts the row's values at `to`, with zeros where the map has none. That may be `result`, unless members
  /// mix.
  void fill(const Inputs& inputs, std::int64_t member, std::int64_t row, const std::byte* result,
            std::byte* to);

  /// Of the block that is in use, by a write's coordinates. It lasts until the next block.
  Located place(const Inputs& inputs, Block block, const std::byte* result, const Coordinates& at,
                std::span<const std::int64_t> strides);
  /// Of the block's first element.
  std::int64_t index(int dim) const { return index_[dim]; }
  int line_dim() const { return line_.dim; }

  /// Where the block's first element lies in a tensor that has these strides.
  std::int64_t offset_in(std::span<const std::int64_t> strides) const {
    std::int64_t offset = 0;
    for (std::size_t d = 0; d < strides.size(); ++d) offset += strides[d] * index_[d];
    return offset;
  }
  std::size_t bytes() const;

 private:
  struct MappedAxis {
    int dim = 0;
    std::int64_t length = 1;
    std::int64_t member_stride = 0;
    AxisMap segments;
  };
  struct Source {
    Read read;
    std::int64_t bytes;                   ///< of a value
    Converter convert = nullptr;          ///< null for a scalar that is read as an integer
    std::vector<std::int64_t> strides{};  ///< of a tensor in bytes, and of a result in members
    std::int64_t filters = 1;
    std::int64_t filter_bytes = 0;
    std::int64_t total_bytes = 0;  ///< of what a write has combined
    bool is_stored_so = false;     ///< it may be read where it lies
    Coordinates at{};              ///< of a view
  };
  struct Value {
    graph::Evaluator evaluator;
    std::vector<Source> sources{};  ///< for each of its leaves
  };

  RowValues(const Description& problem, NodeId value, const IndexMap& map, const Problem& fft, Side side);
  void add_axes(const Description& problem, const std::vector<std::int64_t>& lengths, const IndexMap& map,
                const std::vector<bool>& inner);
  void add_value(const Description& problem, NodeId root);
  void join_rows();
  Block block_at(const Segment& segment, std::int64_t position) {
    index_[line_.dim] = segment.start + segment.step * position;
    return {position, std::min<std::int64_t>(longest_block_, segment.end - position), segment.step};
  }
  Located locate(const Coordinates& at, std::span<const std::int64_t> strides, Block block,
                 const void* const* gathers);
  const void* read(const Inputs& inputs, const Source& source, Block block, const std::byte* result,
                   const void* const* gathers, void* room);
  /// The values lie at `to`, if that is given.
  const std::byte* compute(Value& value, const Inputs& inputs, Block block, const std::byte* result,
                           std::byte* to);

  std::vector<Value> values_;  ///< the one that it is for, and then any gathers of a write
  std::vector<std::int64_t> offsets_;
  std::int64_t value_bytes_ = 0;
  // Where the value is just that, it goes straight from or to the row.
  bool is_result_ = false;
  bool is_input_ = false;
  std::int64_t longest_block_ = graph::Evaluator::kBlock;
  std::int64_t joined_rows_ = 1;
  MappedAxis line_;
  // The other dimensions, fastest first.
  std::vector<MappedAxis> transformed_;
  std::vector<MappedAxis> untransformed_;

  std::int64_t member_ = -1;
  std::int64_t member_in_whole_ = 0;
  std::array<std::int64_t, kMaxRank + 1> index_ = {};
};

// Inline, since a row may be only a few elements.
inline bool RowValues::seek(std::int64_t member, std::int64_t row) {
  if (std::exchange(member_, member) != member) {
    member_in_whole_ = 0;
    for (const MappedAxis& axis : untransformed_) {
      index_[axis.dim] = member < axis.length ? member : member % axis.length;
      member = member < axis.length ? 0 : member / axis.length;
      member_in_whole_ += index_[axis.dim] * axis.member_stride;
    }
  }
  for (const MappedAxis& axis : transformed_) {
    const std::int64_t position = row < axis.length ? row : row % axis.length;
    row = row < axis.length ? 0 : row / axis.length;
    const auto segment =
        std::ranges::find_if(axis.segments, [&](const Segment& one) { return position < one.end; });
    if (segment == axis.segments.end() || position < segment->first) return false;
    index_[axis.dim] = segment->start + segment->step * position;
  }
  return true;
}

}  // namespace fftune::detail::host

#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <vector>

#include "graph/description.hpp"
#include "graph/evaluator.hpp"
#include "host/convert.hpp"

namespace fftune::detail::host {

/// What the leaves of a graph read in one call.
struct Inputs {
  std::array<const void*, Description::kFirstOperand + kMaxOperands + 1> tensors = {};
  const std::complex<double>* scalars = nullptr;
};

/// Works out one value of a graph along a row: a line of one member along its last transformed axis. Rows
/// count in row-major order over the positions of the other transformed axes. Each thread needs its own.
class RowValues {
 public:
  /// Those of a stage's input, and those that a write takes.
  RowValues(const Description& problem, const Stage& stage)
      : RowValues(problem, stage.input, stage.map, stage.fft, Side::input) {}
  RowValues(const Description& problem, const Write& write)
      : RowValues(problem, write.value, write.map, problem.fft(Side::output), Side::output) {}

  /// Neighbouring positions of the row.
  struct Block {
    std::int64_t position;
    std::int64_t count;
    int step;  ///< from the element of one to that of the next
    const std::byte* values;
  };

  /// Goes to a row. False if the map leaves it out.
  bool seek(std::int64_t member, std::int64_t row);

  /// Calls `use` for each block that the map holds. `result` is the row of the stage before. The values go
  /// there too if `overwrite` is set.
  template <class Use>
  void each_block(const Inputs& inputs, std::byte* result, bool overwrite, const Use& use) {
    for (const Segment& segment : transformed_.front().segments) {
      for (std::int64_t position = segment.first; position < segment.end; position += longest_block_) {
        Block block{position, std::min<std::int64_t>(longest_block_, segment.end - position), segment.step,
                    nullptr};
        index_[transformed_.front().dim] = segment.start + segment.step * position;
        block.values = compute(inputs, block, result, overwrite ? result + position * value_bytes_ : nullptr);
        use(block);
      }
    }
  }

  /// Replaces the row by its values, with zeros where the map has none.
  void fill(const Inputs& inputs, std::int64_t member, std::int64_t row, std::byte* result);

  /// Where the block's first element lies in a tensor that has these strides.
  std::int64_t offset_in(const std::vector<std::int64_t>& strides) const;
  std::size_t bytes() const { return evaluator_.bytes(); }

 private:
  struct Axis {
    int dim;
    std::int64_t length;
    std::int64_t member_stride;
    AxisMap segments;
  };
  struct Source {
    Read read;
    std::int64_t bytes;                   ///< of a value
    Converter convert = nullptr;          ///< from a tensor or a scalar
    std::vector<std::int64_t> strides{};  ///< of a tensor, in bytes
    std::int64_t filters = 1;
    std::int64_t filter_bytes = 0;
    bool is_stored_so = false;  ///< it may be read where it lies
  };

  RowValues(const Description& problem, NodeId value, const IndexMap& map, const Problem& fft, Side side);
  const void* read(const Inputs& inputs, const Source& source, const Block& block, void* room) const;
  const std::byte* compute(const Inputs& inputs, const Block& block, const std::byte* result, std::byte* to);

  graph::Evaluator evaluator_;
  std::vector<Source> sources_;  ///< for each of its leaves
  bool is_leaf_;
  std::int64_t value_bytes_;
  std::int64_t longest_block_ = graph::Evaluator::kBlock;
  // Both have the fastest first.
  std::vector<Axis> transformed_;
  std::vector<Axis> untransformed_;

  std::int64_t member_ = -1;
  std::int64_t member_in_whole_ = 0;
  std::array<std::int64_t, kMaxRank + 1> index_ = {};
};

}  // namespace fftune::detail::host

#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace fftune::graph {

/// Computes one node on the CPU for a block of elements, an operation at a time. Each thread needs its own.
class Evaluator {
 public:
  /// Small enough that a few values of each element stay in the nearest cache.
  static constexpr std::size_t kBlock = 256;

  struct Leaf {
    int number;
    Type type;
    void* room;            ///< for a block, which nothing else overwrites
    const void* values;    ///< where run() finds them: at first `room`, but any aligned place will do
    bool gathers = false;  ///< it has inputs, so run() asks for its values once it knows those
  };
  /// Sets the values of that one of the leaves.
  using Gather = std::function<void(std::size_t leaf, const void* const* inputs)>;

  Evaluator(const Graph& graph, NodeId root);
  // It points into itself.
  Evaluator(Evaluator&&) = default;
  Evaluator& operator=(Evaluator&&) = default;

  std::span<Leaf> leaves() { return leaves_; }
  /// Gives `count` values, at most a block. They lie in `preferred`, if that is given and anything was
  /// computed. It may be where a leaf of the same type lies, but overlaps none otherwise.
  const void* run(std::size_t count, void* preferred = nullptr, const Gather& gather = {});
  std::size_t bytes() const { return memory_.size(); }

 private:
  struct Instruction {
    Op::Loop loop;  ///< null for a leaf that gathers
    int output;
    std::array<int, kMaxInputs> inputs;
  };

  std::vector<Leaf> leaves_;  ///< in the first registers
  std::vector<Instruction> instructions_;
  int result_ = 0;
  std::vector<std::byte> memory_;
};

}  // namespace fftune::graph

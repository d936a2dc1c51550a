#pragma once

#include <vector>

#include "graph/description.hpp"
#include "host/buffer.hpp"

namespace fftune::detail::host {

/// Scratch arrays to time and check a problem on. The data starts as zeros, which take a CPU as long as any
/// ordinary numbers and, unlike them, never drift into denormals when transformed in place again and again.
class Arrays {
 public:
  /// Throws OutOfMemory.
  explicit Arrays(const Description& problem);

  /// What the constructor allocates, and as much again as the output: measure() times a copy.
  static std::size_t bytes_for(const Description& problem);

  const Description& problem() const { return problem_; }
  const Buffer& in() const { return in_; }
  const Buffer& out() const { return problem_.inplace ? in_ : out_; }
  /// Zeros for each of the problem's arrays and scalars, and room for its further outputs.
  const OperandValues& operands() const { return operands_; }
  /// That of probe::filter_signal(), or zeros if it is a spectrum; empty for a plain transform.
  const Buffer& filter() const { return filter_; }

 private:
  Description problem_;
  Buffer in_;
  Buffer out_;
  Buffer filter_;
  std::vector<Buffer> arrays_;
  OperandValues operands_;
};

}  // namespace fftune::detail::host

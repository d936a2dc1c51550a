#pragma once

#include "fftune/pipeline.hpp"
#include "problem/draft.hpp"

namespace fftune::detail {

/// The library's way into the opaque types.
struct PipelineAccess {
  /// Throws InputError if the parts do not fit together.
  static Description problem(const Pipeline& pipeline);
  /// For the problem() of a plan or a pipeline: all of it if a Problem can say it, even with an input that
  /// overlaps.
  static Problem bare(const Description& problem);
  static Draft draft(const Pipeline& pipeline);
  static Pipeline pipeline(Draft draft);
  /// To make a plan from. Nothing can be added to it.
  static Pipeline pipeline(Description problem);
  /// Throws InputError for a name that is missing or unknown, and for a null or misaligned array.
  static OperandValues values(const Operands& operands, const Description& problem);
  static Operands operands(const OperandValues& values, const Description& problem);
};

}  // namespace fftune::detail

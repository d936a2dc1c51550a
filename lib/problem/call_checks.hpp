#pragma once

#include <cstdint>
#include <string>

#include "fftune/pipeline.hpp"
#include "graph/description.hpp"

namespace fftune::detail {

/// What a call of a plan must satisfy on any device. Each function throws InputError, naming the cause.
class CallChecks {
 public:
  /// The problem must outlive this.
  explicit CallChecks(const Description& problem);

  const std::string& text() const { return text_; }

  void batch(std::int64_t batch) const;
  /// `operands` may be null. `has_filter` says whether set_filter() was called.
  OperandValues operands(const Operands* operands, bool has_filter) const;
  /// The input and the output, and that the output leaves the named arrays alone.
  void arrays(const void* in, const void* out, std::int64_t batch, const OperandValues& values) const;
  /// That the output of a batch leaves this operand alone.
  void apart(const Tensor& operand, const void* data, const void* out, std::int64_t batch) const;
  void set_filter(const void* filter) const;

 private:
  const Description& problem_;
  std::string text_;
  std::int64_t granule_;
  // Of the output.
  std::size_t output_bytes_;
  std::size_t granule_bytes_;
};

}  // namespace fftune::detail

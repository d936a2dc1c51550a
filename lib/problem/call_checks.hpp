#pragma once

#include <cstdint>
#include <optional>

#include "fftune/pipeline.hpp"
#include "graph/description.hpp"

namespace fftune::detail {

/// What a call of a plan must satisfy on any device. Each check throws InputError, naming the cause.
class CallChecks {
 public:
  /// The problem must outlive this.
  explicit CallChecks(const Description& problem);

  /// All for one execution. Nothing for a batch of 0, which needs no arrays. `operands` may be null.
  std::optional<OperandValues> admit(const void* in, const void* out, std::int64_t batch,
                                     const Operands* operands, bool has_filter) const;
  /// `is_given` by set_filter() or among the operands.
  void filter(bool is_given) const;
  void set_filter(const void* filter) const;

 private:
  void refuse_overlaps(const void* in, const void* out, std::int64_t batch,
                       const OperandValues& values) const;

  const Description& problem_;
  std::int64_t granule_;
};

}  // namespace fftune::detail

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "problem/draft.hpp"

namespace fftune::detail {

/// What the names of one expression mean. All functions throw InputError.
class Scope {
 public:
  /// Indices count in `elements`, and arrays broadcast to them.
  Scope(const Draft& draft, Description& problem, Hook hook, NodeId x, std::vector<std::int64_t> elements);

  /// That is `x` if the expression is empty.
  NodeId value_of(const Expression& expression, graph::Type type);
  /// Gives the write its coordinates in that output.
  void place(const OutputDraft& said, const Tensor& output, Write& write);

 private:
  Names names();
  NodeId element(std::span<const Subscript> given);
  NodeId array(int number, std::span<const Subscript> given);
  /// One for each dimension. Those before the given ones broadcast.
  std::vector<Subscript> completed(const std::vector<std::int64_t>& shape, std::span<const Subscript> given,
                                   const std::string& subject, bool is_padded) const;
  /// Likewise for the input, a result or an output, whose batch is the element's own.
  std::vector<Subscript> within_batch(const std::vector<std::int64_t>& shape,
                                      std::span<const Subscript> given, const std::string& subject,
                                      const EndDraft& said = {}) const;

  const Draft& draft_;
  Description& problem_;
  Hook hook_;
  NodeId x_;
  std::vector<std::int64_t> elements_;
};

}  // namespace fftune::detail

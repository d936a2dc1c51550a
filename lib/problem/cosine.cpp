#include "problem/cosine.hpp"

namespace fftune::detail {

bool is_cosine(const Problem& problem) { return problem.kind >= Kind::dct1 && problem.kind <= Kind::dst4; }

Cosine cosine_of(const Problem& problem) {
  const int type = (static_cast<int>(problem.kind) - static_cast<int>(Kind::dct1)) % 4 + 1;
  const bool swaps = problem.direction == Direction::inverse && (type == 2 || type == 3);
  return {swaps ? 5 - type : type, problem.kind >= Kind::dst1, problem.norm == Norm::ortho};
}

}  // namespace fftune::detail

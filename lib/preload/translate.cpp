#include "preload/translate.hpp"

#include <cstdint>

#include "fftune/error.hpp"
#include "graph/members.hpp"

namespace fftune::detail::preload {
namespace {

bool is_double_type(int type) { return type == CUFFT_Z2Z || type == CUFFT_D2Z || type == CUFFT_Z2D; }

Kind kind_of_type(int type) {
  if (type == CUFFT_R2C || type == CUFFT_D2Z) return Kind::r2c;
  return type == CUFFT_C2R || type == CUFFT_Z2D ? Kind::c2r : Kind::c2c;
}

std::vector<std::int64_t> strides_of_side(const PreloadSide& side, int rank) {
  std::vector<std::int64_t> strides(rank + 1);
  strides.front() = side.distance;
  strides.back() = side.stride;
  for (int axis = rank - 1; axis > 0; --axis) {
    if (__builtin_mul_overflow(strides[axis + 1], side.embed[axis], &strides[axis])) {
      throw InputError("its strides are too large");
    }
  }
  return strides;
}

}  // namespace

Problem problem_of(const PreloadGeometry& geometry, bool inplace, bool inverse) {
  if (geometry.type == 0) throw InputError("it is in neither single nor double precision");
  if (geometry.rank < 1 || geometry.rank > kPreloadMostAxes) throw InputError("its rank is not 1, 2 or 3");
  // cuFFT's manual does not say what that means.
  if (geometry.in.is_embedded != geometry.out.is_embedded) throw InputError("only one side has an embedding");
  Problem problem;
  problem.shape.assign(geometry.n, geometry.n + geometry.rank);
  problem.kind = kind_of_type(geometry.type);
  problem.precision = is_double_type(geometry.type) ? Precision::f64 : Precision::f32;
  problem.direction = inverse ? Direction::inverse : Direction::forward;
  problem.batch = geometry.batch;
  problem.inplace = inplace;
  problem.overwrite = problem.kind == Kind::c2r;
  if (geometry.in.is_embedded) {
    problem.istrides = strides_of_side(geometry.in, geometry.rank);
    problem.ostrides = strides_of_side(geometry.out, geometry.rank);
  }
  Problem translated = canonical(problem);
  // cuFFT's manual does not allow it, so what cuFFT makes of it cannot be promised.
  if (find_overlap(Description(translated).input())) throw InputError("its istrides overlap");
  return translated;
}

const char* objection_to(const PreloadCall& call, const PreloadGeometry& geometry) noexcept {
  if (geometry.type == 0) return nullptr;
  if (call.type != 0 && call.type != geometry.type) return "the call is not of the plan's type";
  if (call.in == nullptr || call.out == nullptr) return "an array is null";
  const bool has_direction = call.direction == CUFFT_FORWARD || call.direction == CUFFT_INVERSE;
  if (kind_of_type(geometry.type) == Kind::c2c && !has_direction) return "the direction is not valid";
  // cuFFT wants real arrays aligned as complex ones. Its habits in c2r are tested only on well aligned
  // arrays.
  const std::uintptr_t alignment = is_double_type(geometry.type) || geometry.type == CUFFT_C2R ? 16 : 8;
  const auto bits = reinterpret_cast<std::uintptr_t>(call.in) | reinterpret_cast<std::uintptr_t>(call.out);
  return bits % alignment == 0 ? nullptr : "an array is not aligned";
}

bool is_complex_inverse(const PreloadCall& call, const PreloadGeometry& geometry) noexcept {
  return kind_of_type(geometry.type) == Kind::c2c && call.direction == CUFFT_INVERSE;
}

}  // namespace fftune::detail::preload

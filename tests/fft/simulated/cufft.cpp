// In place of cuFFT. It computes by the reference, and as cuFFT may, it destroys the input of c2r and
// lets real members of odd length mix.
#include <cufft.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <span>

#include "cpu_strategy.hpp"

namespace fftune::test::simulated {
namespace {

struct CufftPlan {
  Problem problem;
  cudaStream_t stream = nullptr;
  void* work = nullptr;
};

std::deque<CufftPlan> cufft_plans;
std::atomic<std::size_t> destroyed_plans = 0;
std::function<std::int64_t(std::int64_t)> more_operations;

/// It then needs no work area, and mixes nothing.
bool is_one_kernel(const Problem& problem) { return problem.shape.back() == 63; }

/// One length takes more for an odd batch, and more than the real cuFFT has been seen to.
std::size_t work_bytes_of(const Problem& problem) {
  if (is_one_kernel(problem)) return 0;
  return problem.shape == std::vector<std::int64_t>{29} && problem.batch % 2 != 0 ? 4096 : 512;
}

/// Two members share one complex transform, so what is not finite in one spoils both.
void mix_pairs(const Problem& problem, Values& result) {
  if (problem.kind == Kind::c2c || problem.shape.back() % 2 == 0 || is_one_kernel(problem)) return;
  const std::size_t pair_size = 2 * result.size() / static_cast<std::size_t>(problem.batch);
  for (std::size_t first = 0; first + pair_size <= result.size(); first += pair_size) {
    const auto pair = std::span(result).subspan(first, pair_size);
    if (!std::ranges::all_of(pair, [](auto value) { return std::isfinite(std::norm(value)); }))
      std::ranges::fill(pair, Values::value_type(NAN, NAN));
  }
}

cufftResult exec(cufftHandle handle, const void* in, void* out, int direction = CUFFT_FORWARD) {
  CufftPlan plan = cufft_plans[handle];
  Problem& problem = plan.problem;
  problem.inplace = in == out;
  if (direction == CUFFT_INVERSE) problem.direction = Direction::inverse;
  const std::size_t alignment = 2 * detail::scalar_bytes(problem.precision);
  if (!detail::is_aligned_to(in, alignment) || !detail::is_aligned_to(out, alignment))
    return CUFFT_INVALID_VALUE;
  for (auto more = more_operations ? more_operations(problem.batch) : 0; more > 0; --more)
    launch(plan.stream, {});
  launch(plan.stream, [plan, in, out] {
    const Problem& own = plan.problem;
    const std::size_t work_bytes = work_bytes_of(own);
    if ((work_bytes > 0 && !is_mapped(plan.work, work_bytes)) ||
        !is_mapped(in, bytes_of(detail::Description(own).input())) ||
        !is_mapped(out, bytes_of(detail::Description(own).output())))
      return;
    if (work_bytes > 0) std::memset(plan.work, 0xff, work_bytes);
    Values result = reference(own, in);
    mix_pairs(own, result);
    if (own.kind == Kind::c2r) {
      const Values poison(box_of_side(own, detail::Side::input).count(), {NAN, NAN});
      store_values(own, detail::Side::input, poison, const_cast<void*>(in));
    }
    store_values(own, detail::Side::output, result, out);
  });
  return CUFFT_SUCCESS;
}

/// Nothing for cuFFT's basic layout.
std::vector<std::int64_t> strides_of(int rank, const long long* embed, long long stride, long long distance) {
  if (embed == nullptr) return {};
  std::vector<std::int64_t> strides(rank + 1, distance);
  for (int axis = rank; axis > 0; --axis) strides[axis] = std::exchange(stride, stride * embed[axis - 1]);
  return strides;
}

}  // namespace

std::size_t cufft_plans_made() { return cufft_plans.size(); }
std::size_t cufft_plans_alive() { return cufft_plans.size() - destroyed_plans; }

void set_cufft_operations(std::function<std::int64_t(std::int64_t)> more) {
  more_operations = std::move(more);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

cufftResult cufftGetVersion(int* version) { return *version = CUFFT_VERSION, CUFFT_SUCCESS; }
cufftResult cufftDestroy(cufftHandle) { return ++destroyed_plans, CUFFT_SUCCESS; }
cufftResult cufftSetAutoAllocation(cufftHandle, int) { return CUFFT_SUCCESS; }
cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
  return cufft_plans[plan].stream = stream, CUFFT_SUCCESS;
}
cufftResult cufftSetWorkArea(cufftHandle plan, void* work) {
  return cufft_plans[plan].work = work, CUFFT_SUCCESS;
}

cufftResult cufftCreate(cufftHandle* plan) {
  wait_for_every_stream("making a cuFFT plan");
  *plan = static_cast<cufftHandle>(cufft_plans.size());
  cufft_plans.emplace_back();
  return CUFFT_SUCCESS;
}

cufftResult cufftMakePlanMany64(cufftHandle plan, int rank, long long* n, long long* inembed,
                                long long istride, long long idistance, long long* onembed, long long ostride,
                                long long odistance, cufftType type, long long batch,
                                std::size_t* work_bytes) {
  Problem& problem = cufft_plans[plan].problem;
  problem.shape.assign(n, n + rank);
  problem.batch = batch;
  if (type == CUFFT_R2C || type == CUFFT_D2Z) problem.kind = Kind::r2c;
  if (type == CUFFT_C2R || type == CUFFT_Z2D) problem.kind = Kind::c2r;
  if (type == CUFFT_Z2Z || type == CUFFT_D2Z || type == CUFFT_Z2D) problem.precision = Precision::f64;
  problem.istrides = strides_of(rank, inembed, istride, idistance);
  problem.ostrides = strides_of(rank, onembed, ostride, odistance);
  *work_bytes = work_bytes_of(problem);
  return CUFFT_SUCCESS;
}

[[gnu::alias("cufftMakePlanMany64")]] decltype(cufftMakePlanMany64) cufftGetSizeMany64;

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* in, cufftComplex* out, int direction) {
  return exec(plan, in, out, direction);
}
cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex* in, cufftDoubleComplex* out, int direction) {
  return exec(plan, in, out, direction);
}
cufftResult cufftExecR2C(cufftHandle plan, cufftReal* in, cufftComplex* out) { return exec(plan, in, out); }
cufftResult cufftExecD2Z(cufftHandle plan, cufftDoubleReal* in, cufftDoubleComplex* out) {
  return exec(plan, in, out);
}
cufftResult cufftExecC2R(cufftHandle plan, cufftComplex* in, cufftReal* out) { return exec(plan, in, out); }
cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex* in, cufftDoubleReal* out) {
  return exec(plan, in, out);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace fftune::test::simulated

#include "fft/bench/plain.hpp"

#include <array>

#include "device/cuda.hpp"
#include "fft/planner.hpp"
#include "fft/strategies/table.hpp"
#include "fft/tuning/trial_arrays.hpp"
#include "fftune/options.hpp"

namespace fftune::detail {
namespace {

std::shared_ptr<Transform> plain_transform(const Description& problem, bool is_patient = false) {
  // A reference must be right even where a spectrum is not Hermitian. A baseline is only timed.
  const std::array strategies{
      &streamed_strategy(), &unfused_strategy(), &axes_strategy(), &cosine_strategy(),
      Verification(problem).needs_reference ? &cufft_strategy() : &trusting_cufft_strategy()};
  Planner planner(strategies, limits_of(resolve_device(kCurrentDevice)));
  Recipe recipe = planner.plain({problem});
  return planner.make(problem, is_patient ? recipe.set("jit", "patient") : recipe);
}

}  // namespace

PlainCufft::PlainCufft(const Description& problem, bool is_patient)
    : problem_(problem),
      transform_(plain_transform(problem_, is_patient)),
      filter_transform_(has_signal_filter(problem_) ? plain_transform(filter_problem(problem_)) : nullptr),
      scratch_(footprint_of(problem_, *transform_, filter_transform_.get()).scratch) {
  if (problem_.filter() != nullptr) filter_.emplace(problem_, nullptr, filter_transform_);
  transform_->load();
  transform_->expect(std::array{problem_.batch()});
}

std::size_t PlainCufft::bytes(const Description& problem) {
  const auto forward = has_signal_filter(problem) ? plain_transform(filter_problem(problem)) : nullptr;
  return footprint_of(problem, *plain_transform(problem), forward.get()).total();
}

void PlainCufft::set_filter(const void* filter, cudaStream_t stream) {
  filter_->set(filter, {.scratch = scratch_.data(), .stream = stream});
}

void PlainCufft::execute(const void* in, void* out, cudaStream_t stream, const OperandValues* operands) {
  Call call{in, out, problem_.batch(), scratch_.data(), stream};
  call.in_at = problem_.input().at;
  call.out_at = problem_.output().at;
  if (filter_)
    call.filter = operands != nullptr && operands->filter != nullptr ? operands->filter : filter_->kept();
  call.operands = operands;
  transform_->run(call);
}

}  // namespace fftune::detail

#include "fft/bench/plain.hpp"

#include <array>

#include "device/cuda.hpp"
#include "fft/planner.hpp"
#include "fft/strategies/table.hpp"
#include "fftune/options.hpp"

namespace fftune::detail {
namespace {

std::shared_ptr<Transform> plain_transform(const FullProblem& problem, bool is_patient = false) {
  // An expression need not leave a spectrum Hermitian.
  const std::array strategies{&streamed_strategy(), &unfused_strategy(), &axes_strategy(), &cosine_strategy(),
                              is_bare(problem) ? &trusting_cufft_strategy() : &cufft_strategy()};
  Planner planner(strategies, limits_of(resolve_device(kCurrentDevice)));
  Recipe recipe = planner.plain({problem});
  return planner.make(problem, is_patient ? recipe.set("jit", "patient") : recipe);
}

}  // namespace

PlainCufft::PlainCufft(const FullProblem& problem, bool is_patient)
    : problem_(canonical(problem)),
      transform_(plain_transform(problem_, is_patient)),
      filter_transform_(needs_filter_transform(problem_) ? plain_transform(filter_problem(problem_))
                                                         : nullptr),
      scratch_(footprint_of(problem_, *transform_, filter_transform_.get()).scratch) {
  if (takes_filter(problem_)) filter_.emplace(problem_, nullptr, filter_transform_);
  transform_->load();
  transform_->expect(std::array{problem_.batch});
}

std::size_t PlainCufft::bytes(const FullProblem& problem) {
  return with_filter(problem, plain_transform(canonical(problem))->footprint()).total();
}

void PlainCufft::set_filter(const void* filter, cudaStream_t stream) {
  filter_->set(filter, {.scratch = scratch_.data(), .stream = stream});
}

void PlainCufft::execute(const void* in, void* out, cudaStream_t stream, const OperandValues* operands) {
  Call call{in, out, problem_.batch, scratch_.data(), stream};
  call.in_at = problem_.in;
  call.out_at = problem_.out;
  if (filter_)
    call.filter = operands != nullptr && operands->filter != nullptr ? operands->filter : filter_->spectrum();
  call.operands = operands;
  transform_->run(call);
}

}  // namespace fftune::detail

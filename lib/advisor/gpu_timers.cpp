#include "advisor/ask.hpp"
#include "advisor/tuned_timer.hpp"
#include "device/bytes.hpp"
#include "device/limits.hpp"
#include "fft/bench/measure.hpp"
#include "fft/bench/plain.hpp"
#include "fft/strategies/cufft/api.hpp"
#include "fft/strategies/cufft/runner.hpp"
#include "fft/strategies/cufft/steps.hpp"
#include "fft/tuning/trial_arrays.hpp"
#include "fft/tuning/tunable.hpp"
#include "fftune/plan.hpp"

namespace fftune::detail::advisor {
namespace {

/// Of a Plan or a PlainCufft, timed as `fftune bench` would.
template <typename Runnable>
double gpu_batch_ms(Runnable& runnable, const Problem& problem, const Options& options) {
  const Stream stream;
  TrialArrays arrays(problem, stream.get(), options.allocator,
                     TrialArrays::copies_for(problem, limits_of(options.device).l2_bytes));
  if (convolves(problem)) runnable.set_filter(arrays.write_filter(), stream.get());
  const auto run = [&](const void* in, void* out, cudaStream_t on) { runnable.execute(in, out, on); };
  return race_times_ms(arrays, {run}).front();
}

class PlanTimer final : public TunedTimer<Plan> {
 public:
  using TunedTimer::TunedTimer;

  Library library() const override { return Library::fftune; }
  Key key(const Problem& problem) override { return tunable_for(problem, options())->key(); }

 private:
  double batch_ms(Plan& plan) override { return gpu_batch_ms(plan, plan.problem(), options()); }
};

/// cuFFT's c2r destroys its input, and its users pay for no copy.
Problem as_cufft_runs(Problem problem) {
  problem.overwrite = is_halved(problem, Side::input);
  return canonical(problem);
}

class CufftTimer final : public LibraryTimer {
 public:
  explicit CufftTimer(Options options) : options_(std::move(options)) {}

  Library library() const override { return Library::cufft; }
  std::optional<std::string> tuned_recipe(const Problem& /*problem*/, std::size_t /*limit*/) override {
    return kRecipe;
  }

  Key key(const Problem& problem) override {
    Key workload = tunable_for(problem, options_)->key();
    workload.version = "cufft=" + std::to_string(cufft_version());
    return workload;
  }

  /// cuFFT's own work area, without the buffer that fftune adds for pointers that are not aligned.
  std::size_t least_workspace(const Problem& problem) override {
    const std::optional<CufftSteps> steps = direct_steps(as_cufft_runs(problem));
    if (!steps || steps->second) return PlainCufft::bytes(as_cufft_runs(problem));
    return CufftRunner::scratch_bytes(steps->first) - aligned_size(steps->first.bounce_bytes());
  }

  Timed time(const Problem& problem, std::size_t /*workspace_limit*/, Effort /*effort*/) override {
    std::optional<PlainCufft> plain;
    const double plan_ms = wall_time_ms([&] { plain.emplace(as_cufft_runs(problem)); });
    return {gpu_batch_ms(*plain, as_cufft_runs(problem), options_), plan_ms, least_workspace(problem),
            kRecipe};
  }

 private:
  static constexpr const char* kRecipe = "plain";

  Options options_;
};

}  // namespace

std::unique_ptr<LibraryTimer> make_gpu_timer(Library library, const Options& options) {
  if (library == Library::cufft) return std::make_unique<CufftTimer>(options);
  return std::make_unique<PlanTimer>(options);
}

}  // namespace fftune::detail::advisor

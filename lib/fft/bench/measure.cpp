#include "fft/bench/measure.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "device/cuda.hpp"
#include "device/limits.hpp"
#include "device/timer.hpp"
#include "fft/bench/floor.hpp"
#include "fft/bench/plain.hpp"
#include "fft/strategies/table.hpp"
#include "fft/tuning/pipeline_verifier.hpp"
#include "fft/tuning/verifier.hpp"
#include "fftune/plan.hpp"
#include "problem/pipeline_access.hpp"
#include "runtime/config/log.hpp"
#include "tune/interleave.hpp"

namespace fftune::detail {
namespace {

/// Times several ways to do one thing on the same arrays.
class Race {
 public:
  explicit Race(TrialArrays& arrays) : arrays_(arrays) {}

  /// run() writes the median to `time_ms`.
  void enter(std::function<void(ArrayPair)> run, double& time_ms) {
    times_ms_.push_back(&time_ms);
    samplers_.emplace_back([this, own = std::move(run)](std::int64_t runs) {
      arrays_.reserve(runs);
      check(cudaStreamSynchronize(arrays_.stream()), "filling the arrays");
      return timer_.time_ms(arrays_.stream(), [&] {
        for (std::int64_t i = 0; i < runs; ++i) own(arrays_.next());
      });
    });
  }
  void enter(Contender::Run run, double& time_ms) {
    enter([this, own = std::move(run)](ArrayPair pair) { own(pair.in, pair.out, arrays_.stream()); },
          time_ms);
  }

  void run() {
    const Sampling sampling{.total_ms = 200,
                            .fewest_rounds = 3,
                            .most_rounds = 21,
                            .sample_ms = 0.5,
                            .most_runs = std::min<std::int64_t>(256, arrays_.most_runs()),
                            .warm_runs = arrays_.copies()};
    const std::vector<double> medians = interleaved_medians_ms(samplers_, sampling);
    for (std::size_t i = 0; i < medians.size(); ++i) *times_ms_[i] = medians[i];
  }

 private:
  TrialArrays& arrays_;
  TimingEvents timer_;
  std::vector<Sampler> samplers_;
  std::vector<double*> times_ms_;
};

const void* filter_for(TrialArrays& arrays) {
  return !convolves(arrays.problem()) ? nullptr : arrays.write_filter();
}

CheckResult check_run(TrialArrays& arrays, const Contender::Run& run) {
  return verify_transform(
      arrays, [&](ArrayPair pair) { run(pair.in, pair.out, arrays.stream()); }, Rigour::bins);
}

Contender::Run make_baseline(bool is_patient, const Problem& problem, const void* filter,
                             cudaStream_t stream) {
  const auto plain = std::make_shared<PlainCufft>(problem, is_patient);
  if (filter != nullptr) plain->set_filter(filter, stream);
  return [plain](const void* in, void* out, cudaStream_t on) { plain->execute(in, out, on); };
}

/// Nothing if it declines, and then `why_not` says why.
Contender::Run try_to_make(const Contender& contender, TrialArrays& arrays,
                           std::optional<std::string>& why_not) {
  try {
    Contender::Run run = contender.make(problem_of(arrays.problem()), filter_for(arrays), arrays.stream());
    if (!run) why_not = "it does not do this problem";
    return run;
  } catch (const std::exception& error) {
    check(cudaStreamSynchronize(arrays.stream()), contender.name);
    why_not = error.what();
    return {};
  }
}

void enter_contender(Race& race, TrialArrays& arrays, const Contender& contender, ContenderResult& result) {
  result.name = contender.name;
  Contender::Run run = try_to_make(contender, arrays, result.fault);
  if (!run) return;
  const CheckResult checked = check_run(arrays, run);
  result.error = checked.error;
  result.fault = checked.fault;
  race.enter(std::move(run), result.time_ms);
}

/// A spectrum comes with each call. A signal filter is set once, as that of a bare problem is.
void race_pipeline(Race& race, TrialArrays& arrays, Plan& plan, Measurement& found) {
  const Description& problem = arrays.problem();
  PlainCufft plain(problem);
  if (has_signal_filter(problem)) {
    const void* const numbers = arrays.next().operands->filter;
    plan.set_filter(numbers, arrays.stream());
    plain.set_filter(numbers, arrays.stream());
  }
  std::map<const OperandValues*, std::pair<OperandValues, Operands>> of_copy;
  for (int copy = 0; copy < arrays.copies(); ++copy) {
    const OperandValues* const given = arrays.next().operands;
    OperandValues values = *given;
    if (has_signal_filter(problem)) values.filter = nullptr;
    of_copy[given] = {values, PipelineAccess::operands(values, problem)};
  }
  const auto run_plan = [&](ArrayPair pair) {
    plan.execute(pair.in, pair.out, of_copy.at(pair.operands).second, arrays.stream());
  };
  const auto run_plain = [&](ArrayPair pair) {
    plain.execute(pair.in, pair.out, arrays.stream(), &of_copy.at(pair.operands).first);
  };
  race.enter(run_plan, found.time_ms);
  race.enter(run_plain, found.baseline_ms);
  race.run();
  PipelineVerifier verifier(arrays, run_plain, nullptr);
  const CheckResult checked = verifier.check(run_plan).finish();
  found.error = checked.error;
  found.fault = verifier.can_tell().finish() ? checked.fault
                                             : "nothing of the result is finite, so it cannot be checked";
}

void race_bare(Race& race, TrialArrays& arrays, Plan& plan, const std::vector<Contender>& contenders,
               Measurement& found) {
  if (const void* filter = filter_for(arrays)) plan.set_filter(filter, arrays.stream());
  const auto run_plan = [&](const void* in, void* out, cudaStream_t on) { plan.execute(in, out, on); };
  race.enter(run_plan, found.time_ms);
  std::optional<std::string> no_baseline;
  if (auto run = try_to_make({"cuFFT", std::bind_front(make_baseline, false)}, arrays, no_baseline))
    race.enter(run, found.baseline_ms);
  if (no_baseline)
    log(LogLevel::warn, "plain cuFFT cannot run " + found.result.problem + ": " + *no_baseline);
  if (!no_baseline && cufft_strategy().suits(arrays.problem())) {
    if (auto run = try_to_make({"patient cuFFT", std::bind_front(make_baseline, true)}, arrays, no_baseline))
      race.enter(run, found.patient_ms);
  }
  found.contenders.resize(contenders.size());
  for (std::size_t i = 0; i < contenders.size(); ++i)
    enter_contender(race, arrays, contenders[i], found.contenders[i]);
  race.run();

  const CheckResult checked = check_run(arrays, run_plan);
  found.error = checked.error;
  found.fault = checked.fault;
}

}  // namespace

std::vector<double> race_times_ms(TrialArrays& arrays, const std::vector<Contender::Run>& runs) {
  std::vector<double> times_ms(runs.size());
  Race race(arrays);
  for (std::size_t i = 0; i < runs.size(); ++i) race.enter(runs[i], times_ms[i]);
  race.run();
  return times_ms;
}

Measurement measure(const Description& problem, const Options& options,
                    const std::vector<Contender>& contenders) {
  const int device = resolve_device(options.device);
  const DeviceGuard guard(device);
  const Stream stream;
  // The arrays come first, as in a program: the plan must make do with what they leave.
  TrialArrays arrays(problem, stream.get(), nullptr,
                     TrialArrays::copies_for(problem, limits_of(device).l2_bytes),
                     TrialArrays::Addresses::sliding);
  const Floor floor(problem);
  Plan plan(PipelineAccess::pipeline(problem), options, stream.get());
  Measurement found;
  found.result = plan.result();
  Race race(arrays);
  race.enter([&](ArrayPair pair) { floor.run(pair.in, stream.get()); }, found.floor_ms);
  if (!Verification(problem).needs_reference) {
    race_bare(race, arrays, plan, contenders, found);
  } else {
    race_pipeline(race, arrays, plan, found);
    for (const Contender& contender : contenders) {
      found.contenders.push_back({.name = contender.name, .fault = "it does not do pipelines"});
    }
  }
  found.floor_ms *= floor.scale();
  return found;
}

}  // namespace fftune::detail

#include "host/measure.hpp"

#include <algorithm>
#include <cstring>

#include "device/timer.hpp"
#include "host/check.hpp"
#include "host/sample.hpp"
#include "host/tunable.hpp"
#include "problem/pipeline_access.hpp"
#include "tune/interleave.hpp"

namespace fftune::detail::host {
namespace {

using Job = std::function<void()>;

std::vector<double> interleaved_medians(const std::vector<Job>& jobs) {
  std::vector<Sampler> samplers;
  samplers.reserve(jobs.size());
  for (const Job& job : jobs) {
    samplers.emplace_back([&job](std::int64_t runs) {
      return wall_time_ms([&] {
        for (std::int64_t run = 0; run < runs; ++run) job();
      });
    });
  }
  return interleaved_medians_ms(
      samplers,
      {.total_ms = 1000, .fewest_rounds = 3, .most_rounds = 51, .sample_ms = 0.4, .most_runs = 4096});
}

Job job_of(HostPlan& plan, const Arrays& arrays) {
  const Description& problem = arrays.problem();
  if (problem.filter() != nullptr) plan.set_filter(arrays.filter().data());
  const Operands operands = PipelineAccess::operands(arrays.operands(), problem);
  return [&, operands] { plan.execute(arrays.in().data(), arrays.out().data(), operands); };
}

/// At its whole size, unless that takes more memory than the problem's own arrays.
CheckResult check_core(const HostTunable& tunable, HostRecipe method) {
  const Problem& core = tunable.core();
  const bool fits = Arrays::bytes_for(core) <= Arrays::bytes_for(tunable.problem());
  const Arrays arrays(
      fits ? core : timing_sample(core, free_memory(kHostDevice).value_or(SIZE_MAX), method.threads));
  const auto transform = tunable.build(arrays.problem(), method);
  if (convolves(tunable.core())) transform->set_filter(arrays.filter().data());
  return check_results(
      arrays, [&] { transform->execute(arrays.in().data(), arrays.out().data(), arrays.problem().batch()); });
}

}  // namespace

double time_ms(HostPlan& plan) {
  const Arrays arrays(PipelineAccess::problem(plan.pipeline()));
  return interleaved_medians({job_of(plan, arrays)}).front();
}

Measurement measure(const Description& problem, const Options& options) {
  const HostTunable tunable(problem);
  const HostRecipe plain_method = method_of(*tunable.baseline());
  const std::size_t needed = Arrays::bytes_for(problem) + tunable.workspace_bytes(problem, plain_method);
  if (const auto free = free_memory(kHostDevice); free && needed > *free) {
    throw OutOfMemory("measuring " + tunable.problem().text(), needed, *free);
  }
  HostPlan plan(PipelineAccess::pipeline(problem), options);
  const CheckResult findings = check_core(tunable, method_of(plan.result().recipe));
  const auto plain = tunable.build(tunable.problem(), plain_method);
  const Arrays arrays(problem);
  if (problem.filter() != nullptr) plain->set_filter(arrays.filter().data());
  const Job run_plan = job_of(plan, arrays);
  const Job run_plain = [&] {
    plain->execute(arrays.in().data(), arrays.out().data(), problem.batch(), arrays.operands());
  };

  const Buffer copy(std::min(bytes_moved(problem) / 2, std::max(arrays.in().size(), arrays.out().size())));
  const Buffer& larger = arrays.in().size() > arrays.out().size() ? arrays.in() : arrays.out();
  const Job run_copy = [&] { std::memcpy(copy.data(), larger.data(), copy.size()); };
  const std::vector<double> times = interleaved_medians({run_plan, run_plain, run_copy});
  return {.result = plan.result(),
          .time_ms = times[0],
          .baseline_ms = times[1],
          .floor_ms = times[2],
          .error = findings.error,
          .fault = findings.fault,
          .contenders = {}};
}

}  // namespace fftune::detail::host

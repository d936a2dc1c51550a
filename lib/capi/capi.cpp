#include <algorithm>
#include <cstring>
#include <mutex>
#include <set>

#include "capi/options.hpp"
#include "capi/pipeline.hpp"
#include "capi/status.hpp"
#include "device/cuda.hpp"
#include "fftune/fftune.h"
#include "fftune/plan.hpp"
#include "runtime/config/settings.hpp"

struct fftune_plan {
  fftune::Plan plan;
  int device;
  mutable std::mutex mutex{};
  mutable std::set<std::string>
      recipes{};  ///< that were handed out; an adaptive plan has several in its life
};

namespace {

using fftune::detail::DeviceGuard;
namespace capi = fftune::detail::capi;
using capi::required;
using capi::status_of;

fftune_plan* new_plan(const fftune::Pipeline& problem, const fftune_options& given, cudaStream_t stream) {
  problem.text();  // parts that do not fit together are named even where there is no GPU
  fftune::Options options = capi::to_options(given);
  fftune::detail::resolve(options);  // and so is a bad setting
  if (given.workspace == nullptr && given.workspace_bytes > 0) throw fftune::InputError("workspace is null");
  if (given.device < fftune::kCurrentDevice) {
    throw fftune::InputError("device is a CUDA ordinal or -1, not " + std::to_string(given.device));
  }
  options.device = fftune::detail::resolve_device(options.device);
  if (given.workspace == nullptr)
    return new fftune_plan{fftune::Plan(problem, options, stream), options.device};
  const DeviceGuard guard(options.device);
  const fftune::Workspace workspace(given.workspace, given.workspace_bytes);
  return new fftune_plan{fftune::Plan(problem, workspace, options, stream), options.device};
}

fftune_plan_info info_of(const fftune_plan& plan, std::size_t size) {
  const fftune::TuneResult& result = plan.plan.result();
  const std::scoped_lock lock(plan.mutex);
  return {.size = size,
          .problem = result.problem.c_str(),
          .device = result.device.c_str(),
          .source = to_string(result.source),
          .recipe = plan.recipes.insert(result.recipe.text()).first->c_str(),
          .time_ms = result.time_ms,
          .baseline_ms = result.baseline_ms,
          .tune_seconds = result.tune_seconds,
          .input_bytes = plan.plan.pipeline().input_bytes(),
          .output_bytes = plan.plan.pipeline().output_bytes(),
          .workspace_bytes = result.workspace_bytes,
          .scratch_bytes = plan.plan.scratch_bytes()};
}

}  // namespace

const char* fftune_version() { return FFTUNE_VERSION; }

fftune_status fftune_options_init(fftune_options* options, size_t size) {
  return status_of([&] { capi::init_options(required(options, "options"), size); });
}

fftune_status fftune_plan_create(fftune_plan** plan, const char* problem, const fftune_options* options,
                                 fftune_stream stream) {
  return status_of([&] {
    *required(plan, "plan") = nullptr;
    *plan =
        new_plan(fftune::Pipeline::parse(required(problem, "problem")), capi::known_options(options), stream);
  });
}

fftune_status fftune_plan_create_pipeline(fftune_plan** plan, const fftune_pipeline* pipeline,
                                          const fftune_options* options, fftune_stream stream) {
  return status_of([&] {
    *required(plan, "plan") = nullptr;
    *plan = new_plan(required(pipeline, "pipeline")->pipeline, capi::known_options(options), stream);
  });
}

fftune_status fftune_plan_clone(fftune_plan** clone, const fftune_plan* plan) {
  return status_of([&] {
    *required(clone, "clone") = nullptr;
    *clone = new fftune_plan{required(plan, "plan")->plan.clone(), plan->device};
  });
}

void fftune_plan_destroy(fftune_plan* plan) { delete plan; }

fftune_status fftune_plan_execute(fftune_plan* plan, const void* in, void* out, fftune_stream stream) {
  return status_of([&] { required(plan, "plan")->plan.execute(in, out, stream); });
}

fftune_status fftune_plan_execute_batch(fftune_plan* plan, const void* in, void* out, fftune_stream stream,
                                        int64_t batch) {
  return status_of([&] { required(plan, "plan")->plan.execute(in, out, stream, batch); });
}

fftune_status fftune_plan_execute_operands(fftune_plan* plan, const void* in, void* out,
                                           const fftune_operands* operands, fftune_stream stream,
                                           int64_t batch) {
  return status_of([&] {
    fftune::Plan& target = required(plan, "plan")->plan;
    target.execute(in, out, required(operands, "operands")->operands, stream,
                   batch == -1 ? target.problem().batch : batch);
  });
}

fftune_status fftune_plan_set_filter(fftune_plan* plan, const void* filter, fftune_stream stream) {
  return status_of([&] { required(plan, "plan")->plan.set_filter(filter, stream); });
}

fftune_status fftune_plan_set_workspace(fftune_plan* plan, void* workspace, size_t bytes) {
  return status_of([&] {
    const DeviceGuard guard(required(plan, "plan")->device);
    plan->plan.set_workspace(fftune::Workspace(workspace, bytes));
  });
}

fftune_status fftune_plan_get_info(const fftune_plan* plan, fftune_plan_info* info) {
  constexpr std::size_t kFirstSize = offsetof(fftune_plan_info, scratch_bytes) + sizeof(std::size_t);
  return status_of([&] {
    const std::size_t size = required(info, "info")->size;
    capi::check_struct_size("fftune_plan_info", size, kFirstSize);
    const fftune_plan_info known = info_of(*required(plan, "plan"), size);
    std::memset(info, 0, size);
    std::memcpy(info, &known, std::min(size, sizeof known));
  });
}

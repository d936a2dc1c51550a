#include "bench_distributed.hpp"

#include <fmt/core.h>

#include "fftune/error.hpp"

#ifdef FFTUNE_HAS_MPI
#include "bench.hpp"
#include "device/cuda.hpp"
#include "fftune/distributed.hpp"
#include "graph/description.hpp"
#include "mpi/distributed/arrangement.hpp"
#include "mpi/distributed/measure.hpp"
#include "mpi/distributed/trial.hpp"
#include "mpi/exchange.hpp"
#include "mpi/job.hpp"
#include "problem/text.hpp"
#include "ranks.hpp"
#include "results.hpp"
#endif

namespace fftune::cli {
namespace {

#ifdef FFTUNE_HAS_MPI

using mpi::detail::Geometry;
using mpi::detail::MpiJob;

struct DistributedRequest {
  Problem problem;
  mpi::Transposed transposed = mpi::Transposed::none;
  Options options;
};

struct DistributedTiming {
  double time_ms = 0;
  detail::CheckResult check;
};

mpi::Transposed transposed_from(const CommandLine& arguments) {
  const auto word = arguments.text("transposed");
  if (!word) return mpi::Transposed::none;
  if (word != "in" && word != "out")
    throw InputError("--transposed takes 'in' or 'out', not '" + *word + "'");
  return word == "in" ? mpi::Transposed::input : mpi::Transposed::output;
}

DistributedRequest distributed_request(const CommandLine& arguments, const MpiJob& job) {
  if (arguments.has("file")) throw InputError("--distributed takes one problem, not --file");
  const Description problem = list_from(arguments).lines.front().problem;
  refuse_pipeline_words(problem, "that cannot be distributed");
  Options options = options_for_rank(arguments, job.local_rank());
  if (arguments.has("sweep") && !options.mode) options.mode = Mode::retune;
  if (mpi::detail::rank_in(MPI_COMM_WORLD) != 0) options.progress = nullptr;
  return {problem_of(problem), transposed_from(arguments), options};
}

mpi::DistributedPlan distributed_plan(const DistributedRequest& request) {
  const auto& [problem, transposed, options] = request;
  if (options.device == kHostDevice)
    return mpi::Distributed<HostPlan>(MPI_COMM_WORLD, problem, transposed, options);
  return mpi::Distributed<Plan>(MPI_COMM_WORLD, problem, transposed, options);
}

DistributedTiming time_and_check(mpi::DistributedPlan& plan, const Geometry& geometry, int ordinal) {
  std::optional<detail::DeviceGuard> guard;
  std::unique_ptr<mpi::detail::Device> device;
  MpiJob::on_all([&] {
    guard.emplace(ordinal);
    device = mpi::detail::make_device(ordinal, nullptr);
  });
  const std::size_t room = mpi::detail::arrangement_of(MPI_COMM_WORLD, ordinal).free_bytes;
  const mpi::detail::TrialSlabs slabs(MPI_COMM_WORLD, geometry, *device, nullptr, room);
  const auto execute = [&] { plan.execute(slabs.in(), slabs.out()); };
  const detail::CheckResult check = slabs.check(execute);
  return {mpi::detail::median_times_ms(MPI_COMM_WORLD, {execute}, 1).front(), check};
}

double gflops_across_ranks(const Geometry& geometry, double time_ms) {
  return detail::flops_of(geometry.problem()) / time_ms / 1e6;
}

void print_distributed_record(const mpi::DistributedPlan& plan, const Geometry& geometry,
                              const DistributedTiming& timing, bool with_sweep) {
  TuneResult result = plan.result();
  result.time_ms = timing.time_ms;
  std::vector<JsonObject> locals;
  for (const TuneResult& local : plan.local_results()) locals.push_back(record_of(local));
  JsonObject record = record_of(result);
  record.add("ranks", geometry.ranks()).add("exchanged_bytes", geometry.exchanged_bytes());
  record.add("gflops", gflops_across_ranks(geometry, timing.time_ms));
  record.add("error", timing.check.error).add("fault", timing.check.fault).add("local", locals);
  if (with_sweep) record.add("sweep", sweep_records(geometry.problem(), result.sweep));
  record.print();
}

void print_distributed(const mpi::DistributedPlan& plan, const Geometry& geometry,
                       const DistributedTiming& timing, bool with_sweep) {
  print_heading(plan.result());
  for (const TuneResult& local : plan.local_results())
    print_field("local",
                fmt::format("{}: {}, {}", local.problem, local.recipe.text(), time_text(local.time_ms)));
  print_field("time", fmt::format("{}, {:.1f} GFLOP/s", format_ms(timing.time_ms),
                                  gflops_across_ranks(geometry, timing.time_ms)));
  print_field("exchanged", format_bytes(geometry.exchanged_bytes()));
  print_field("workspace", format_bytes(plan.result().workspace_bytes));
  print_field("error", fmt::format("{:.2g}", timing.check.error));
  if (with_sweep) print_sweep(geometry.problem(), plan.result().sweep);
}

int bench_across_ranks(const CommandLine& arguments, const MpiJob& job) {
  DistributedRequest request;
  MpiJob::on_all([&] { request = distributed_request(arguments, job); });
  mpi::DistributedPlan plan = distributed_plan(request);
  const Geometry geometry(plan.problem(), request.transposed, mpi::detail::rank_in(MPI_COMM_WORLD),
                          mpi::detail::size_of(MPI_COMM_WORLD));
  const DistributedTiming timing = time_and_check(plan, geometry, request.options.device);
  MpiJob::on_all([&] {
    if (geometry.rank() != 0) return;
    (arguments.json() ? print_distributed_record : print_distributed)(plan, geometry, timing,
                                                                      arguments.has("sweep"));
    flush_results();
  });
  if (timing.check.fault) throw Error("the result is wrong: " + *timing.check.fault);
  return kDone;
}

// Each rank tells of a failure before MPI ends, since mpirun kills the others when one has exited.
int bench_distributed(const CommandLine& arguments) {
  const MpiJob job;
  try {
    return bench_across_ranks(arguments, job);
  } catch (const Error& error) {
    print_note(error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr ? kUsage : kFailed;
  }
}

#else

int bench_distributed(const CommandLine& /*arguments*/) {
  throw InputError("--distributed needs MPI, and this fftune was built without it");
}

#endif

}  // namespace

Command with_distributed(Command bench) {
  bench.flags.push_back({"distributed", "", "One transform across the ranks of mpirun"});
  bench.flags.push_back(
      {"transposed", "in|out", "With --distributed: that side has its first two axes swapped"});
  bench.run = [alone = std::move(bench.run)](const CommandLine& arguments) {
    if (arguments.has("distributed")) return bench_distributed(arguments);
    if (arguments.has("transposed")) throw InputError("--transposed needs --distributed");
    return alone(arguments);
  };
  return bench;
}

}  // namespace fftune::cli

#include "ranks.hpp"

#include <algorithm>

#include "device/cuda.hpp"
#include "mpi/job.hpp"
#include "problem_list.hpp"

namespace fftune::cli {

Options options_for_rank(const CommandLine& arguments, int local_rank) {
  const int gpus = arguments.has("device") ? 0 : detail::gpu_count();
  return options_from(arguments, gpus > 0 ? std::optional(local_rank % gpus) : std::nullopt);
}

#ifdef FFTUNE_HAS_MPI

std::optional<int> share_among_ranks(const CommandLine& arguments, const ListWork& work) {
  using mpi::detail::MpiJob;
  if (!arguments.has("file") || !MpiJob::is_launched()) return std::nullopt;
  const MpiJob job;
  ProblemList list;
  const std::vector<std::string> lines = MpiJob::from_first([&] {
    list = list_from(arguments);
    std::vector<std::string> texts;
    for (const FullProblem& problem : list.problems) texts.push_back(problem.text());
    return texts;
  });
  list.devices = MpiJob::from_first([&] { return list.devices; });
  std::vector<FullProblem> all(lines.size());
  std::ranges::transform(lines, all.begin(), FullProblem::parse);

  Options options;
  MpiJob::on_all([&] {
    options = options_for_rank(arguments, job.local_rank());
    require_device(list, options.device);
  });
  return MpiJob::share_out(all.size(), options.device, [&](const std::vector<std::size_t>& indices) {
    std::vector<FullProblem> share;
    share.reserve(indices.size());
    for (const std::size_t index : indices) share.push_back(all[index]);
    return work(all, share, options);
  });
}

#else

std::optional<int> share_among_ranks(const CommandLine& /*arguments*/, const ListWork& /*work*/) {
  return std::nullopt;
}

#endif

}  // namespace fftune::cli

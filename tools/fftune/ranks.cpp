#include "ranks.hpp"

#include <algorithm>

#include "device/cuda.hpp"
#include "mpi/job.hpp"
#include "output.hpp"
#include "runtime/config/environment.hpp"

namespace fftune::cli {

Options options_for_rank(const CommandLine& arguments, int local_rank) {
  const int gpus = arguments.has("device") ? 0 : detail::gpu_count();
  return options_from(arguments, gpus > 0 ? std::optional(local_rank % gpus) : std::nullopt);
}

#ifdef FFTUNE_HAS_MPI

std::optional<int> share_among_ranks(const CommandLine& arguments, const ListWork& work) {
  using mpi::detail::MpiJob;
  if (!arguments.has("file") || !detail::is_one_of_several_ranks()) return std::nullopt;
  const MpiJob job;
  ProblemList list;
  const std::vector<std::string> lines = MpiJob::from_first([&] {
    list = list_from(arguments);
    std::vector<std::string> texts;
    for (const ListLine& line : list.lines) texts.push_back(line.text());
    return texts;
  });
  list.devices = MpiJob::from_first([&] { return list.devices; });
  std::vector<ListLine> all(lines.size());
  std::ranges::transform(lines, all.begin(), ListLine::parse);

  Options options;
  MpiJob::on_all([&] {
    options = options_for_rank(arguments, job.local_rank());
    require_device(list, options.device);
  });
  return MpiJob::share_out(all.size(), options.device, [&](const std::vector<std::size_t>& indices) {
    std::vector<ListLine> share;
    share.reserve(indices.size());
    for (const std::size_t index : indices) share.push_back(all[index]);
    return work(all, share, options);
  });
}

#else

std::optional<int> share_among_ranks(const CommandLine& arguments, const ListWork& /*work*/) {
  if (arguments.has("file") && detail::is_one_of_several_ranks()) {
    print_note(
        "this fftune was built without MPI, so each rank goes through the whole list. To share it out, "
        "install MPI (such as libopenmpi-dev) and build fftune again");
  }
  return std::nullopt;
}

#endif

}  // namespace fftune::cli

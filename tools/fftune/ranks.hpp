#pragma once

#include <functional>
#include <optional>

#include "session.hpp"

namespace fftune::cli {

/// Works through `share`, a part of `all`, and gives the exit status.
using ListWork = std::function<int(const std::vector<ListLine>& all, const std::vector<ListLine>& share,
                                   const Options& options)>;

/// Without --device, the ranks of a machine spread over its GPUs. `local_rank` counts among those ranks.
Options options_for_rank(const CommandLine& arguments, int local_rank);

/// Under mpirun, deals the problems of --file among the ranks and gives the worst exit status. Otherwise does
/// nothing, and a build without MPI says so.
std::optional<int> share_among_ranks(const CommandLine& arguments, const ListWork& work);

}  // namespace fftune::cli

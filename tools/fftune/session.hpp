#pragma once

#include <functional>
#include <vector>

#include "command.hpp"
#include "fftune/options.hpp"
#include "problem_list.hpp"

// What the subcommands that make plans have in common.
namespace fftune::cli {

/// A CUDA ordinal or kHostDevice, from --device. Without it and without a usable GPU, says so and gives the
/// host.
int device_from(const CommandLine& arguments);

/// `own`, then the flags that steer a sweep.
std::vector<Flag> with_tuning_flags(std::vector<Flag> own);

/// Reads those flags and checks the environment.
Options read_tuning_flags(const CommandLine& arguments);

/// The same, and from here on a sweep shows its progress on a terminal, and
/// Ctrl-C ends it early. Without `device`, that comes from device_from().
Options options_from(const CommandLine& arguments, std::optional<int> device = std::nullopt);

/// Calls `work` on each problem until Ctrl-C. One that fails is reported and the rest go on. Gives the exit
/// status.
int for_each_problem(const CommandLine& arguments, const std::vector<ListLine>& lines, const Options& options,
                     const std::function<void(const Description&, const Options&)>& work);

}  // namespace fftune::cli

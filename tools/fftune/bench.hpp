#pragma once

#include <vector>

#include "command.hpp"
#include "fft/bench/measure.hpp"
#include "output.hpp"

namespace fftune::cli {

/// `fftune bench`. A benchmark program of its own can add contenders, which then get a column each.
Command bench_command(std::vector<detail::Contender> contenders = {});

/// The candidates of a sweep, fastest first, as --sweep shows them.
std::vector<JsonObject> sweep_records(const Description& problem, const std::vector<Trial>& trials);
void print_sweep(const Description& problem, const std::vector<Trial>& trials);

}  // namespace fftune::cli

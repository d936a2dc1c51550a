#pragma once

#include <string>
#include <vector>

#include "cache_commands/commands.hpp"

namespace fftune::cli::inspect {

/// False for a candidate that was skipped or rejected.
bool ran_correctly(const cache::Trial& trial);

/// The choice first, then those that ran by their time, then the rest.
std::vector<cache::Trial> ranked_trials(const cache::Record& record);

/// Why a trial of this sweep won, lost or was skipped.
std::string outcome_of(const cache::Trial& trial, const cache::Record& record);

}  // namespace fftune::cli::inspect

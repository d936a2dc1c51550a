#pragma once

#include <string>
#include <vector>

#include "cache/records.hpp"

namespace fftune::cli::inspect {

/// Takes out what no run could use, and says why: a sweep or pin whose recipe is none, or all of an entry
/// whose problem is none.
std::vector<std::string> drop_flaws(detail::cache::Entry& entry);

}  // namespace fftune::cli::inspect

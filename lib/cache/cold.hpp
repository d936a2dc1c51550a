#pragma once

#include "cache/records.hpp"

/// Early releases kept a first run of over a second as a candidate's only sample, although such a run may be
/// mostly the loading of code. Such times are dropped as a record is read, so no other code meets them.
namespace fftune::detail::cache {

/// Whether a time is long enough to be one. It is a little under that second, which another clock measured.
constexpr bool may_be_cold(double time_ms) { return time_ms > 950; }

/// Notes in a trial that was just made that it is not cold, if it would otherwise look so.
void mark_warm(Trial& trial);

/// The record's trials must be loaded. One that loses its baseline is left for any search to go on from.
void drop_cold_times(Record& record);

}  // namespace fftune::detail::cache

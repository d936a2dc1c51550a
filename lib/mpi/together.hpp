#pragma once

#include "fftune/result.hpp"
#include "mpi/exchange.hpp"

namespace fftune::mpi::detail {

/// Throws InputError there, since the other ranks are not in step with this one.
void refuse_inside_together();

/// A result as the rank that tuned tells it to the others, for whom it comes from the cache.
Message result_message(const TuneResult& result);
TuneResult result_in(const Message& words);

}  // namespace fftune::mpi::detail

#pragma once

#include <csignal>

namespace fftune::detail {

/// For a thread of ours, since the program's signals are for its own.
inline void block_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace fftune::detail

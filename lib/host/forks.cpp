#include "host/forks.hpp"

#include <pthread.h>

namespace fftune::detail::host {
namespace {

int forks = 0;  // written only while a child has a single thread

[[gnu::constructor(101)]] void count_forks() {
  pthread_atfork(nullptr, nullptr, [] { ++forks; });
}

}  // namespace

int fork_depth() noexcept { return forks; }

}  // namespace fftune::detail::host

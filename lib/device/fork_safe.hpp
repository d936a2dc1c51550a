#pragma once

#include <pthread.h>

#include <mutex>

namespace fftune::detail {

/// Guards the process's small tables. A fork waits for it, so a child finds them whole. Its holder must take
/// no other lock, and call neither CUDA nor the cache.
inline std::mutex& tables_mutex() {
  static std::mutex mutex;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

}  // namespace fftune::detail

#pragma once

#include <future>
#include <mutex>
#include <optional>

#include "device/context.hpp"
#include "fftune/options.hpp"
#include "gil.hpp"

namespace fftune::python {

/// Runs `work(options)`, which may sweep, on a thread of its own. Meanwhile this one handles Python's signals
/// and gives `show` the problem, trials, seconds and best time. An exception of either ends the sweep.
/// If Options::device is an ordinal, that thread works in this one's CUDA context.
template <class Work>
auto watched(Options options, const nanobind::callable& show, const Work& work) {
  struct Shared {
    std::atomic<bool> interrupt = false;
    std::mutex mutex;
    Progress progress;
  };
  // A plan keeps its options, and through this function the flag.
  const auto shared = std::make_shared<Shared>();
  options.interrupt = &shared->interrupt;
  options.progress = [shared](const Progress& progress) {
    const std::scoped_lock lock(shared->mutex);
    shared->progress = progress;
  };

  const auto context = options.device >= 0 ? std::optional(detail::CudaContext::current()) : std::nullopt;
  std::future<decltype(work(options))> result;
  const auto stop = [&] {
    shared->interrupt = true;
    result.wait();
    result = {};
  };
  const auto tell = [&](const Progress& now) {
    const nanobind::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    if (now.trials > 0) show(now.problem.c_str(), now.trials, now.seconds, now.best.time_ms);
  };

  // One scope for the whole wait, so that an exit waits for the sweep's thread too.
  const WithoutGil released;
  result = std::async(std::launch::async, [&] {
    if (context) context->make_current();
    return work(options);
  });
  try {
    while (result.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
      if (Exit::is_overtaking()) shared->interrupt = true;
      std::unique_lock lock(shared->mutex);
      const Progress now = shared->progress;
      lock.unlock();
      tell(now);
    }
  } catch (...) {
    stop();
    throw;
  }
  return result.get();
}

}  // namespace fftune::python

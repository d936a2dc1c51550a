// The hooks that the shim calls, over the handles and the contexts. No exception leaves them.

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "device/cuda.hpp"
#include "fftune/export.hpp"
#include "preload/handles.hpp"
#include "preload/report.h"
#include "runtime/adaptive/worker.hpp"
#include "runtime/config/log.hpp"
#include "runtime/config/settings.hpp"

namespace fftune::detail::preload {
namespace {

class Engine {
 public:
  /// Never destroyed: programs destroy their plans from static destructors.
  static Engine& instance() {
    static Engine& engine = *new Engine;
    return engine;
  }

  Handles& handles() noexcept { return handles_; }

  Context* current_context() {
    const std::uint64_t id = backend_->context();
    if (id == 0) return nullptr;
    const std::scoped_lock lock(mutex_);
    return &contexts_.try_emplace(id, *backend_, id).first->second;
  }

  void count_call() noexcept { ++calls_; }
  bool is_open() const noexcept { return is_open_; }
  /// Leaves all further calls to cuFFT.
  void close() noexcept { is_open_ = false; }

 private:
  Engine() {
    append_to_report(FFTUNE_REPORT_PLANNED "\n");
    std::atexit([] { instance().finish(); });
    try {
      require_cuda_runtime();
      resolve({});
    } catch (const std::exception& error) {
      log(LogLevel::warn, std::string("every call is left to cuFFT: ") + error.what());
      close();
    }
  }

  void finish() noexcept {
    close();
    if (getpid() != owner_) return;  // a forked child must not count its parent's time
    const std::scoped_lock lock(mutex_);
    std::string report = fmt::format(FFTUNE_REPORT_CALLS "\t{}\n", calls_.load());
    for (auto& entry : contexts_) {
      entry.second.save_usage();
      for (const auto& [text, tally] : entry.second.tallies()) {
        report += fmt::format(FFTUNE_REPORT_PROBLEM "\t{}\t{}\t{}\t{}\n", text, tally.served_calls,
                              tally.saved_ms, tally.tuning_ms);
      }
    }
    append_to_report(report.c_str());
    backend_->flush();
  }

  const pid_t owner_ = getpid();
  const std::unique_ptr<Backend> backend_ = cuda_backend();
  std::atomic<bool> is_open_ = true;
  std::atomic<std::uint64_t> calls_ = 0;
  Handles handles_{*backend_};
  std::mutex mutex_;  ///< guards the contexts
  std::map<std::uint64_t, Context> contexts_;
};

/// After a failure we may have missed a change to some plan, so none is served any more.
template <class Work>
void with_engine(Work work) noexcept {
  Engine& engine = Engine::instance();
  try {
    if (engine.is_open()) work(engine);
  } catch (const std::exception& error) {
    engine.close();
    log(LogLevel::warn, error.what());
  }
}

template <auto Method, class Value>
void tell_handle(cufftHandle id, Value value) noexcept {
  with_engine([&](Engine& engine) {
    if (Handle* handle = engine.handles().find(id)) ((*handle).*Method)(value);
  });
}

void on_created(cufftHandle id) noexcept {
  with_engine([&](Engine& engine) { engine.handles().create(id); });
}

void on_planned(cufftHandle id, const PreloadGeometry* geometry) noexcept {
  with_engine([&](Engine& engine) {
    if (Handle* handle = engine.handles().find(id)) handle->planned(*geometry, engine.current_context());
  });
}

void on_destroying(cufftHandle id) noexcept {
  with_engine([&](Engine& engine) { engine.handles().destroy(id); });
}

cufftResult on_execute(const PreloadCall* call) noexcept {
  std::optional<cufftResult> status;
  Engine::instance().count_call();
  with_engine([&](Engine& engine) {
    if (Handle* handle = engine.handles().find(call->handle)) status = handle->execute(*call);
  });
  return status ? *status : call->run_on_cufft(call);
}

}  // namespace

extern "C" FFTUNE_API const PreloadHooks fftune_preload_hooks{
    .created = on_created,
    .planned = on_planned,
    .excluded = tell_handle<&Handle::exclude>,
    .set_stream = tell_handle<&Handle::set_stream>,
    .set_work_area = tell_handle<&Handle::set_work_area>,
    .set_auto_allocation = tell_handle<&Handle::set_auto_allocation>,
    .set_patient = tell_handle<&Handle::set_patient>,
    .destroying = on_destroying,
    .execute = on_execute,
    .exiting = stop_all_workers,
};

}  // namespace fftune::detail::preload

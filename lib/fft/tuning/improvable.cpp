#include "fft/tuning/improvable.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "device/cuda.hpp"
#include "device/stream.hpp"
#include "device/timer.hpp"
#include "fft/tuning/choose.hpp"
#include "runtime/adaptive/improver.hpp"
#include "runtime/config/log.hpp"

namespace fftune::detail {
namespace {

/// cuFFT plans on the legacy stream, which would break a capture of a blocking stream. One is often followed
/// by another.
constexpr double kSecondsAfterCapture = 1;

Task task_of(const RunningFft& running) {
  Task task = running.task;
  if (running.workspace_bytes) task.table_budget = search_budget(running.options, running.held_bytes());
  return task;
}

class ImprovableFft final : public InTurns<FftTunable> {
 public:
  explicit ImprovableFft(RunningFft running)
      : InTurns(task_of(running), running.options), running_(std::move(running)) {}

  Instruments& instruments() override { return *instruments_; }
  cudaStream_t stream() const override { return own_stream_.get(); }

  Options options() override {
    if (running_.workspace_bytes) return within_workspace(running_.options, *running_.workspace_bytes);
    Options options = running_.options;
    options.memory = MemoryLimit::bytes(search_budget(running_.options, running_.held_bytes()));
    return options;
  }

  double least_call_seconds() const override {
    return 1e-3 * copy_floor_ms(running_.task.problem, limits_of(running_.options.device), 2);
  }

  /// A patient plan would hold the program up for most of a second.
  std::vector<Recipe> refine(const std::vector<Timing>& timings) const override {
    std::vector<Recipe> recipes = InTurns::refine(timings);
    std::erase_if(recipes, is_patient);
    return recipes;
  }

  Recipe candidate_for(const Recipe& seed) const override {
    return is_patient(seed) ? baseline().value_or(seed) : InTurns::candidate_for(seed);
  }

  bool may_work(cudaStream_t caller) noexcept override {
    try {
      if (is_capturing(caller)) resumes_at_ = steady_seconds() + kSecondsAfterCapture;
      return steady_seconds() >= resumes_at_;
    } catch (const Error&) {
      return false;
    }
  }

  bool wait_until_idle(cudaStream_t caller, double seconds) override {
    const double deadline = steady_seconds() + seconds;
    cudaError_t status = cudaSuccess;
    while ((status = cudaStreamQuery(caller)) == cudaErrorNotReady) {
      cudaGetLastError();
      if (steady_seconds() >= deadline) return false;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    if (status != cudaSuccess) return false;
    // cudaFree waits for the program's other streams too. cudaDeviceSynchronize would break any capture.
    if (!running_.options.allocator) static_cast<void>(DeviceBuffer(1));
    return true;
  }

  bool is_compiled(const Recipe& choice) override {
    if (!chosen_) {
      // The sweep's planner would unload it.
      chosen_ = planner_for(running_.options).make(running_.task.problem, choice);
      chosen_->prefetch();
    }
    return chosen_->is_ready();
  }

  void take_over(const TuneResult& choice) override {
    running_.take_over(choice, std::exchange(chosen_, nullptr));
  }

  void stop_compiling() override {
    InTurns::stop_compiling();
    chosen_.reset();
  }

 private:
  void unload() noexcept override {
    try {
      unload_candidates();
    } catch (const std::exception& error) {
      log(LogLevel::debug, error.what());
    }
    cudaGetLastError();  // the turn began without one, so it is not the program's
  }

  RunningFft running_;
  Stream own_stream_;
  std::unique_ptr<Instruments> instruments_ = instruments_for(running_.options.device, own_stream_.get());
  std::shared_ptr<Transform> chosen_;
  double resumes_at_ = 0;
};

}  // namespace

std::unique_ptr<Improvable> improvable(RunningFft running) {
  return std::make_unique<ImprovableFft>(std::move(running));
}

}  // namespace fftune::detail

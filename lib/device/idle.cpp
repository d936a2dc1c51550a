#include "device/idle.hpp"

#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "device/cuda.hpp"
#include "device/driver.hpp"
#include "device/fork_safe.hpp"
#include "device/signals.hpp"
#include "device/stream_ordered.hpp"
#include "device/timer.hpp"
#include "fftune/error.hpp"

// Of the calls that wait for every stream, only the unloading of a module does no harm meanwhile. Loading one
// does, so each context has a stock of empty modules, which is filled up while the device is idle.
namespace fftune::detail {
namespace {

constexpr std::size_t kStockedModules = 64;
constexpr double kProbeSeconds = 0.002;
/// A pause, as a multiple of the wait that was in vain.
constexpr double kFirstBackoff = 8;
constexpr double kBackoffGrowth = 1.2;
/// Once half of the stock is spent, all watches pause, and each time so much longer that it lasts for a day.
constexpr double kShortageGrowth = 1.6;
/// The probe's thread may just have lost its core for a moment.
constexpr int kProbeRetries = 2;

/// Unloads a context's modules, one at a time, on a thread that stays while it is asked now and then.
class Probe {
 public:
  enum class Answer : std::uint8_t { none, idle, busy };

  bool is_ready();
  /// Gives no answer unless it is ready. The thread has `start_seconds` more to start.
  Answer ask(double start_seconds);

 private:
  enum class State : std::uint8_t { free, asked, unloading, answered };

  void serve(CudaContext context);

  std::mutex mutex_;  ///< guards the rest
  std::condition_variable changed_;
  State state_ = State::free;
  CUmodule module_ = nullptr;  ///< for the next unloading
  bool has_thread_ = false;
  bool is_awaited_ = false;
  bool has_unloaded_ = false;
  double pauses_until_ = 0;
};

struct Stock {
  std::string image;
  std::vector<CUmodule> modules;
  Probe probe;
};

/// The caller holds tables_mutex().
Stock& stock_of(std::uint64_t context) {
  static auto& stocks = *new std::map<std::uint64_t, Stock>;
  return stocks[context];
}

CUmodule load_module(const std::string& image) {
  static auto* const load = driver_function<decltype(cuModuleLoadData)>("cuModuleLoadData");
  CUmodule module = nullptr;
  return load != nullptr && load(&module, image.c_str()) == CUDA_SUCCESS ? module : nullptr;
}

/// As a cubin if possible, since each load of the text may take the driver's compiler 10 ms.
std::string empty_module() {
  std::string text = ".version 7.0\n.target sm_50\n.address_size 64\n";
  auto* const create = driver_function<decltype(cuLinkCreate)>("cuLinkCreate");
  CUlinkState link = nullptr;
  if (create == nullptr || create(0, nullptr, nullptr, &link) != CUDA_SUCCESS) return text;
  void* cubin = nullptr;
  std::size_t bytes = 0;
  driver_function<decltype(cuLinkAddData)>("cuLinkAddData")(link, CU_JIT_INPUT_PTX, text.data(),
                                                            text.size() + 1, "empty", 0, nullptr, nullptr);
  const bool is_linked =
      driver_function<decltype(cuLinkComplete)>("cuLinkComplete")(link, &cubin, &bytes) == CUDA_SUCCESS;
  const std::string image = is_linked ? std::string(static_cast<const char*>(cubin), bytes) : text;
  driver_function<decltype(cuLinkDestroy)>("cuLinkDestroy")(link);
  return load_module(image) != nullptr ? image : text;
}

/// A context's first stream-ordered allocation takes 7 ms, and whoever watches for idle moments will make
/// one.
void start_memory_pool() noexcept try {
  const Stream stream;
  static_cast<void>(StreamBuffer(1, stream.get()));
  stream.synchronize();
} catch (const Error&) {
  // The allocation that matters will say why.
}

Probe& current_probe() {
  const std::uint64_t context = current_context_id();
  const std::scoped_lock lock(tables_mutex());
  return stock_of(context).probe;
}

/// With the number that are left.
std::pair<CUmodule, std::size_t> take_module() {
  const std::uint64_t context = current_context_id();
  const std::scoped_lock lock(tables_mutex());
  std::vector<CUmodule>& stock = stock_of(context).modules;
  if (stock.empty()) return {nullptr, 0};
  CUmodule module = stock.back();
  stock.pop_back();
  return {module, stock.size()};
}

bool Probe::is_ready() {
  const std::scoped_lock lock(mutex_);
  return state_ == State::free && steady_seconds() >= pauses_until_;
}

Probe::Answer Probe::ask(double start_seconds) {
  using Seconds = std::chrono::duration<double>;
  std::unique_lock lock(mutex_);
  if (state_ != State::free) return Answer::none;
  std::size_t left = kStockedModules;
  if (module_ == nullptr) std::tie(module_, left) = take_module();
  if (module_ == nullptr) return Answer::none;
  if (!has_thread_) std::thread(&Probe::serve, this, CudaContext::current()).detach();
  has_thread_ = is_awaited_ = true;
  state_ = State::asked;
  changed_.notify_all();
  changed_.wait_for(lock, Seconds(start_seconds), [&] { return state_ != State::asked; });
  changed_.wait_for(lock, Seconds(kProbeSeconds), [&] { return state_ == State::answered; });
  is_awaited_ = false;
  const bool is_idle = state_ == State::answered && has_unloaded_;
  if (state_ != State::unloading) state_ = State::free;
  if (const double lack = 0.5 * kStockedModules - static_cast<double>(left); !is_idle && lack > 0)
    pauses_until_ = steady_seconds() + kFirstBackoff * kProbeSeconds * std::pow(kShortageGrowth, lack);
  return is_idle ? Answer::idle : Answer::busy;
}

void Probe::serve(CudaContext context) {
  constexpr std::chrono::seconds kLongestRest{2};
  static auto* const unload = driver_function<decltype(cuModuleUnload)>("cuModuleUnload");
  block_signals();
  const auto unloads = [&](CUmodule module) {
    try {
      context.make_current();
      const RelaxedCapture relaxed;
      return unload(module) == CUDA_SUCCESS;
    } catch (const Error&) {
      return false;
    }
  };
  std::unique_lock lock(mutex_);
  while (changed_.wait_for(lock, kLongestRest, [&] { return state_ == State::asked; })) {
    state_ = State::unloading;
    CUmodule module = std::exchange(module_, nullptr);
    changed_.notify_all();
    lock.unlock();
    const bool has_unloaded = unloads(module);
    lock.lock();
    has_unloaded_ = has_unloaded;
    state_ = is_awaited_ ? State::answered : State::free;
    changed_.notify_all();
  }
  has_thread_ = false;
}

/// A failure of the program's own work stays for the program to see.
bool is_done(cudaError_t status) {
  if (status == cudaErrorNotReady) cudaGetLastError();
  return status == cudaSuccess;
}

}  // namespace

void prepare_idle_watches() noexcept {
  const std::uint64_t context = current_context_id();
  const RelaxedCapture relaxed;
  std::unique_lock lock(tables_mutex());
  Stock& stock = stock_of(context);
  while (stock.modules.size() < kStockedModules) {
    std::string image = stock.image;
    lock.unlock();
    if (image.empty()) {
      image = empty_module();
      start_memory_pool();
    }
    CUmodule module = load_module(image);
    lock.lock();
    stock.image = image;
    if (module == nullptr) return;
    stock.modules.push_back(module);
  }
}

bool happens_within(double seconds, const std::function<bool()>& has_happened) {
  const double deadline = steady_seconds() + seconds;
  while (!has_happened()) {
    if (steady_seconds() >= deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

bool has_work(cudaStream_t stream) {
  return !is_capturing(stream) && !is_done(cudaStreamQuery(stream)) && cudaPeekAtLastError() == cudaSuccess;
}

void IdleWatch::Backoff::note(bool has_failed, double seconds, int retries) {
  failures = has_failed ? failures + 1 : 0;
  const double pause = kFirstBackoff * seconds * std::pow(kBackoffGrowth, failures - retries - 1);
  until = failures > retries ? steady_seconds() + pause : 0;
}

bool IdleWatch::wait(cudaStream_t stream, double seconds) {
  if (!drains(stream, seconds)) return false;
  const Probe::Answer answer = current_probe().ask(start_seconds_);
  if (answer != Probe::Answer::none)
    of_others_.note(answer == Probe::Answer::busy, kProbeSeconds, kProbeRetries);
  if (answer == Probe::Answer::idle) prepare_idle_watches();
  return answer == Probe::Answer::idle;
}

// While the device is still at the work of an earlier call, waiting costs nothing, and shortens the queue.
bool IdleWatch::drains(cudaStream_t stream, double seconds) {
  if (steady_seconds() < of_others_.until || !current_probe().is_ready() || is_capturing(stream))
    return false;
  const bool is_behind = marker_ && !is_done(cudaEventQuery(marker_->get()));
  if (!is_behind && steady_seconds() < of_stream_.until) seconds = 0;
  const bool has_drained = happens_within(seconds, [&] { return is_done(cudaStreamQuery(stream)); });
  if (has_drained || (!is_behind && seconds > 0)) of_stream_.note(!has_drained, seconds);
  if (has_drained || cudaPeekAtLastError() != cudaSuccess) return has_drained;
  if (!marker_) marker_.emplace();
  marker_->record(stream);
  return false;
}

}  // namespace fftune::detail

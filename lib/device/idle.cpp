#include "device/idle.hpp"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "device/cuda.hpp"
#include "device/driver.hpp"
#include "device/fork_safe.hpp"
#include "device/stream_ordered.hpp"
#include "device/timer.hpp"
#include "fftune/error.hpp"

// Of the calls that wait for every stream, only the unloading of a module does no harm meanwhile. Loading one
// does, so each context has a stock of empty modules, which is filled up while the device is idle.
namespace fftune::detail {
namespace {

constexpr std::size_t kStockedModules = 64;
constexpr double kProbeSeconds = 0.002;
/// On busy cores a thread is slow to start, which says nothing of the device.
constexpr std::chrono::milliseconds kLongestStart{50};
/// A pause, as a multiple of the wait that was in vain. It grows so that the stock lasts for hours.
constexpr double kFirstBackoff = 8;
constexpr double kBackoffGrowth = 1.2;

struct Stock {
  std::string image;
  std::vector<CUmodule> modules;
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

CUmodule take_module() {
  const std::uint64_t context = current_context_id();
  const std::scoped_lock lock(tables_mutex());
  std::vector<CUmodule>& stock = stock_of(context).modules;
  if (stock.empty()) return nullptr;
  CUmodule module = stock.back();
  stock.pop_back();
  return module;
}

bool unload_in(CudaContext context, CUmodule module, std::promise<void>& started) {
  static auto* const unload = driver_function<decltype(cuModuleUnload)>("cuModuleUnload");
  // The program's signals are for its own threads.
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  context.make_current();
  const RelaxedCapture relaxed;
  started.set_value();
  return unload(module) == CUDA_SUCCESS;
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

void IdleWatch::Backoff::note(bool has_failed, double seconds) {
  factor = has_failed ? std::max(kBackoffGrowth * factor, kFirstBackoff) : 0;
  until = has_failed ? steady_seconds() + factor * seconds : 0;
}

bool IdleWatch::wait(cudaStream_t stream, double seconds) {
  return !is_capturing(stream) && stream_drains(stream, seconds) && others_drain();
}

// While the device is still at the work of an earlier call, waiting costs nothing, and shortens the queue.
bool IdleWatch::stream_drains(cudaStream_t stream, double seconds) {
  const bool is_behind = marker_ && !is_done(cudaEventQuery(marker_->get()));
  if (!is_behind && steady_seconds() < of_stream_.until) seconds = 0;
  const bool has_drained = happens_within(seconds, [&] { return is_done(cudaStreamQuery(stream)); });
  if (has_drained || (!is_behind && seconds > 0)) of_stream_.note(!has_drained, seconds);
  if (has_drained || cudaPeekAtLastError() != cudaSuccess) return has_drained;
  if (!marker_) marker_.emplace();
  marker_->record(stream);
  return false;
}

bool IdleWatch::others_drain() {
  const auto ends_within = [this](double seconds) {
    return probe_.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
  };
  if (steady_seconds() < of_others_.until || (probe_.valid() && !ends_within(0))) return false;
  CUmodule module = take_module();
  if (module == nullptr) return false;
  std::promise<void> started;
  const std::future<void> start = started.get_future();
  std::packaged_task<bool()> unload(
      std::bind_front(unload_in, CudaContext::current(), module, std::move(started)));
  probe_ = unload.get_future();
  std::thread(std::move(unload)).detach();
  start.wait_for(kLongestStart);
  const bool is_idle = ends_within(kProbeSeconds) && probe_.get();
  of_others_.note(!is_idle, kProbeSeconds);
  if (is_idle) prepare_idle_watches();
  return is_idle;
}

}  // namespace fftune::detail

#include "fft/tuning/improvable.hpp"

#include <cmath>
#include <map>
#include <mutex>
#include <utility>

#include "device/cubin_store.hpp"
#include "device/cuda.hpp"
#include "device/idle.hpp"
#include "device/memory_gate.hpp"
#include "device/timer.hpp"
#include "fft/strategies/table.hpp"
#include "fft/tuning/choose.hpp"
#include "fft/tuning/head_start.hpp"
#include "runtime/adaptive/improver.hpp"
#include "runtime/config/log.hpp"

namespace fftune::detail {
namespace {

class BorrowedTransform final : public Transform {
 public:
  explicit BorrowedTransform(Loan loan) : loan_(std::move(loan)) {}

  Footprint footprint() const override { return {0, loan_.scratch_bytes}; }
  void run(const Call& call) override { loan_.run(call); }

 private:
  Loan loan_;
};

/// Memory that is spare at the moment, and can be freed without waiting for other streams.
class SpareAllocator final : public Allocator {
 public:
  explicit SpareAllocator(int device) : device_(device) {}

  void* allocate(std::size_t bytes) override {
    if (held_ + bytes > spare_memory(device_, free_memory(device_).value_or(0) + held_)) return nullptr;
    void* data = nullptr;
    check(cudaMallocAsync(&data, bytes, stream_.get()), "cudaMallocAsync");
    stream_.synchronize();
    held_ += bytes;
    return data;
  }

  void deallocate(void* data, std::size_t bytes) noexcept override {
    held_ -= bytes;
    cudaFreeAsync(data, stream_.get());
    cudaStreamSynchronize(stream_.get());  // which has the pool give it back
  }

 private:
  int device_;
  Stream stream_;
  std::size_t held_ = 0;
};

/// Puts off writing code until release(), since each write waits for the disk.
class HeldCubins final : public CubinStore {
 public:
  explicit HeldCubins(std::shared_ptr<CubinStore> store) : store_(std::move(store)) {}

  std::optional<std::string> find(const std::string& key) noexcept override { return store_->find(key); }

  void put(const std::string& key, const std::string& cubin) noexcept override {
    std::unique_lock lock(mutex_);
    if (held_) return static_cast<void>(held_->emplace(key, cubin));
    lock.unlock();
    store_->put(key, cubin);
  }

  void release() {
    std::unique_lock lock(mutex_);
    const Cubins due = std::exchange(held_, std::nullopt).value_or(Cubins());
    lock.unlock();
    for (const auto& [key, cubin] : due) store_->put(key, cubin);
  }

 private:
  using Cubins = std::map<std::string, std::string>;

  std::shared_ptr<CubinStore> store_;
  std::mutex mutex_;
  std::optional<Cubins> held_ = Cubins();
};

Task task_of(const RunningFft& running) {
  Task task = running.task;
  if (running.workspace_bytes) task.table_budget = search_budget(running.options, running.held_bytes());
  return task;
}

Options with_allocator(Options options) {
  if (!options.allocator) options.allocator = std::make_shared<SpareAllocator>(options.device);
  return options;
}

class ImprovableFft final : public FftTunable, public Improvable {
 public:
  explicit ImprovableFft(RunningFft running)
      : FftTunable(task_of(running), with_allocator(running.options)), running_(std::move(running)) {
    FftTunable::set_conditions({running_.options.device, 0, nullptr, {}});
    for (const Loan& loan : running_.loans)
      planner().adopt(loan.problem, planner().plain({loan.problem}),
                      std::make_shared<BorrowedTransform>(loan));
    planner().may_wait = false;
  }
  ~ImprovableFft() override { ImprovableFft::after_tuning(); }

  Tunable& tunable() override { return *this; }
  Instruments& instruments() override { return *instruments_; }

  Options options() override {
    if (running_.workspace_bytes) return within_workspace(running_.options, *running_.workspace_bytes);
    Options options = running_.options;
    options.memory = MemoryLimit::bytes(search_budget(running_.options, running_.held_bytes()));
    return options;
  }

  double least_call_seconds() const override {
    return 1e-3 * copy_floor_ms(running_.task.problem, limits_of(running_.options.device), 2);
  }

  std::optional<Recipe> first_guess(const std::vector<Recipe>& seeds, std::size_t others) override {
    // With the guess and a seed, that fills one NVRTC.
    constexpr std::size_t kRivals = 3;
    std::optional<Recipe> guess = FftTunable::first_guess(seeds, others);
    if (!ranking_) rank(kRivals);
    return guess;
  }

  bool has_space() override {
    if (!ranking_) rank(std::nullopt);
    return ranking_->is_done();
  }

  bool has_backlog(cudaStream_t caller) const override { return has_work(caller); }
  bool drains(cudaStream_t caller, double seconds) override { return idle_.drains(caller, seconds); }
  bool is_idle(cudaStream_t caller, double seconds) override { return idle_.wait(caller, seconds); }

  void enqueue(cudaStream_t caller, const std::function<void()>& work) override {
    events_.start.record(caller);
    use_stream(caller);
    // By the next call that stream may be gone, so ours stands for it.
    const std::shared_ptr<void> leave(nullptr, [&](void*) {
      cudaEventRecord(events_.stop.get(), caller);
      cudaStreamWaitEvent(own_stream_.get(), events_.stop.get());
      use_stream(own_stream_.get());
    });
    work();
    check(cudaGetLastError(), "the launch failed");
  }

  std::optional<double> read_ms(double seconds) override {
    std::optional<double> time_ms;
    happens_within(seconds, [&] { return (time_ms = events_.elapsed_ms()).has_value(); });
    return time_ms;
  }

  /// Only one candidate is ever loaded, since no call may come in which to unload others.
  bool prepare_further(const Recipe& recipe) override {
    const std::shared_ptr<Transform> next = planner().make(running_.task.problem, recipe);
    verifying_.reset();  // one that failed between its pieces must not go on with another candidate
    if (std::exchange(preparing_, recipe) != recipe) {
      loaded_.reset();
      planner().make_room(*next, 0);
      return false;
    }
    if (prepare_taps_for(*next) || next->load_a_kernel()) return false;
    FftTunable::prepare(recipe);
    return true;
  }

  /// The baseline is what runs untuned anyway.
  std::optional<StepResult> verify_further(const Recipe& recipe) override {
    if (recipe == baseline()) return StepResult{};
    if (!verifying_) verifying_.emplace(find_flaw(recipe));
    if (!verifying_->advance()) return std::nullopt;
    Steps ended = *std::move(verifying_);
    verifying_.reset();
    return StepResult{.flaw = ended.finish()};
  }

  void after_tuning() noexcept override {
    verifying_.reset();
    if (candidate()) loaded_ = candidate();
    FftTunable::after_tuning();
  }

  /// A caller's allocator is used only inside the caller's calls.
  bool gives_back_anywhere() const override { return !running_.options.allocator; }

  void give_back() noexcept override {
    try {
      if (current_context_id() == 0) context_.make_current();
      // After cudaDeviceReset our pointers may be the program's.
      if (current_context_id() != context_id_) return;
      const RelaxedCapture relaxed;
      after_tuning();
    } catch (const Error& error) {
      log(LogLevel::debug, error.what());
    }
  }

  /// The plain recipe would have to be planned anew. A later process starts on it.
  bool can_take_over(const Recipe& choice) override {
    return choice != baseline() &&
           (!running_.can_run || running_.can_run(*planner().make(problem(), choice)));
  }

  bool is_compiled(const Recipe& choice) override {
    if (!chosen_) {
      if (planner().cubins) held_code_ = std::make_shared<HeldCubins>(planner().cubins);
      chosen_ = compiling(choice);
    }
    if (!chosen_->is_ready()) return false;
    chosen_->keep_code();
    return true;
  }

  bool load_choice() override {
    if (!chosen_ || !running_.runs_chosen || is_chosen_loaded_) return false;
    // If that fails, the next choice must not find this one.
    std::shared_ptr<Transform> chosen = std::exchange(chosen_, nullptr);
    is_chosen_loading_ = false;
    if (!chosen->load_a_kernel()) {
      chosen->load();
      is_chosen_loaded_ = true;
    }
    chosen_ = std::move(chosen);
    return is_chosen_loading_ = true;
  }

  void take_over(const TuneResult& choice) override {
    is_chosen_loading_ = is_chosen_loaded_ = false;
    running_.take_over(choice, std::exchange(chosen_, nullptr));
  }

  void store_choice() override {
    if (held_code_) held_code_->release();
  }

  void stop_compiling() override {
    store_choice();
    prefetch({});
    ranking_.reset();
    head_start_ = nullptr;
    if (!is_chosen_loading_) chosen_.reset();  // unloading waits for the device
  }

 private:
  /// With all that take_over() needs. It is apart from the sweep's planner, which would unload it.
  std::shared_ptr<Transform> compiling(const Recipe& recipe) const {
    Planner own(all_strategies(), limits_of(running_.options.device), held_code_, running_.options.allocator);
    own.may_wait = false;
    const BackgroundWork::Urgency ahead(HUGE_VAL);
    std::shared_ptr<Transform> transform = own.make(running_.task.problem, recipe);
    transform->prefetch();
    if (running_.settles) transform->prefetch_spares();
    return transform;
  }

  /// Not on the worker, which must be free for the first guess, and quick to stop.
  void rank(std::optional<std::size_t> others) {
    head_start_ = head_start(problem(), running_.options, others, running_.settles);
    ranking_ = BackgroundWork::started(head_start_);
  }

  RunningFft running_;
  CudaContext context_ = CudaContext::current();
  std::uint64_t context_id_ = current_context_id();
  Stream own_stream_;
  std::unique_ptr<Instruments> instruments_ = instruments_for(running_.options.device, own_stream_.get());
  TimingEvents events_;
  IdleWatch idle_{0};
  std::function<void()> head_start_;  ///< keeps its compiles going
  std::unique_ptr<BackgroundWork> ranking_;
  std::shared_ptr<HeldCubins> held_code_;  ///< of the last choice
  std::shared_ptr<Transform> loaded_;      ///< the last candidate, which cannot be unloaded at any moment
  std::shared_ptr<Transform> chosen_;
  bool is_chosen_loading_ = false;  ///< or loaded
  bool is_chosen_loaded_ = false;
  Recipe preparing_;  ///< the only one that may be loaded
  std::optional<Steps<std::optional<std::string>>> verifying_;
};

}  // namespace

std::unique_ptr<Improvable> improvable(RunningFft running) {
  return std::make_unique<ImprovableFft>(std::move(running));
}

}  // namespace fftune::detail

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "device/cuda.hpp"
#include "device/identity.hpp"
#include "device/idle.hpp"
#include "device/lanes.hpp"
#include "device/stream_ordered.hpp"
#include "device/timer.hpp"
#include "fft/plan/access.hpp"
#include "fft/strategies/cufft/api.hpp"
#include "fft/tuning/improvable.hpp"
#include "fft/tuning/tunable.hpp"
#include "fftune/plan.hpp"
#include "preload/backend.hpp"
#include "problem/pipeline_access.hpp"
#include "runtime/adaptive/improver.hpp"
#include "runtime/config/environment.hpp"
#include "runtime/journal.hpp"
#include "runtime/lookup/policy.hpp"
#include "runtime/lookup/stores.hpp"

namespace fftune::detail::preload {
namespace {

/// Without FFTUNE_MEMORY. The program does not know of our memory, and may count on most of the device.
constexpr std::size_t kDeviceBytesPerAllowedByte = 10;

class CudaPlan final : public TunedPlan {
 public:
  explicit CudaPlan(Plan plan) : plan_(std::move(plan)) {}

  const TuneResult& result() const override { return plan_.result(); }
  Footprint footprint() const override { return {held_bytes_, plan_.scratch_bytes()}; }

  std::size_t choose_scratch(WorkArea area, cudaStream_t stream) override {
    const Footprint needs = footprint();
    area_ = area;
    lane_.reset();
    if (needs.scratch > area.bytes) {
      const RelaxedCapture relaxed;
      const StreamState state(stream);
      is_captured_ = state.capturing;
      // Such a call is captured only if the program keeps it apart from the handle's others.
      lane_ = is_captured_ ? 0 : lanes_.enter(state);
    }
    return needs.tables + needs.scratch * std::max(scratch_.size(), lane_ ? *lane_ + 1 : 0);
  }

  void allocate_scratch() override {
    while (lane_ && scratch_.size() <= *lane_) scratch_.emplace_back(plan_.scratch_bytes());
  }

  void execute(void* in, void* out, Habits habits, cudaStream_t stream) override {
    // Should cuFFT run the call after all, this does not change its result.
    if (habits.excess == Habits::Excess::crossed) cross_excess(plan_.problem(), in, stream);
    void* const scratch = lane_ ? scratch_[*lane_].data() : area_.data;
    PlanAccess::execute(plan_, in, out, nullptr, {static_cast<std::byte*>(scratch), plan_.scratch_bytes()},
                        stream);
    if (lane_ && !is_captured_) lanes_.end_of(*lane_).record(stream);
  }

 private:
  std::vector<DeviceBuffer> scratch_;  ///< by lane. It outlasts the plan, which waits for its work.
  Plan plan_;
  std::size_t held_bytes_ = PlanAccess::held_bytes(plan_);  ///< tables, cuFFT's included
  Lanes lanes_;
  // Of the next call.
  WorkArea area_;
  std::optional<std::size_t> lane_;
  bool is_captured_ = false;
};

class CudaSubject final : public Subject {
 public:
  explicit CudaSubject(Problem problem) : problem_(std::move(problem)) {
    if (!environment_value("FFTUNE_MODE")) options_.mode = Mode::adaptive;
  }

  Finding look_up() override {
    const RelaxedCapture relaxed;
    options_.device = resolve_device(kCurrentDevice);
    FftTunable tunable({problem_}, options_);
    const TuneRequest request(tunable, options_, options_.device, nullptr);
    mode_ = request.settings.mode;
    Finding finding{{}, "tuning is off", !request.narrowing.empty(), mode_, request.settings.time_limit};
    if (mode_ != Mode::off) {
      store_ = &request.store();
      key_ = request.stored_key;
      miss_key_ = request.miss_key();
      slot_ = mode_ == Mode::adaptive ? slot_for_near_batches(request) : slot_for(request);
      const Verdict verdict = judge(request, read_knowledge(request));
      finding.choice = verdict.choice;
      finding.miss = verdict.is_miss ? verdict.shortfall : "";
      finding.is_unfinished = !verdict.is_miss && !verdict.shortfall.empty();
      // The search then compiles it, while cuFFT runs. A narrowing may rule cuFFT out.
      if (mode_ == Mode::adaptive && verdict.is_borrowed && may_put_off(request, verdict) &&
          !finding.is_narrowed && tunable.needs_compiler(finding.choice->recipe, false)) {
        finding.choice.reset();
        finding.is_unfinished = true;
      }
    }
    const bool runs_defaults = mode_ == Mode::off || mode_ == Mode::cache_only || mode_ == Mode::adaptive;
    if (!finding.choice && finding.is_narrowed && runs_defaults) finding.choice = Plan::dry_run(problem_);
    if (finding.choice) first_recipe_ = finding.choice->recipe;
    return finding;
  }

  void record_miss(const std::string& reason) override {
    if (!slot_->miss_recorded.exchange(true)) process_journal().add(*store_, {miss_key_, reason});
    if (mode_ == Mode::strict) process_journal().flush();  // the program may abort
  }

  void record_usage(double device_ms) override { process_journal().add(*store_, {key_, "", device_ms}); }
  double usage() override { return store_->add_usage(key_, 0); }

  // Through a plan, which is what stores the winner's compiled kernels.
  TuneResult sweep(cudaStream_t stream) override {
    process_journal().flush();  // a miss written after the winner would look unanswered
    return Plan(problem_, {}, stream).result();
  }

  Improvement improve(Usage use, std::size_t held_bytes, const PreloadCall& call,
                      cudaStream_t stream) override {
    const RelaxedCapture relaxed;
    held_bytes_ = held_bytes;
    call_ = call;
    if (!improver_) improver_.emplace([this] { return running(); }, first_recipe_, slot_);
    Improvement found;
    found.goes_on = improver_->review(use, stream);
    found.choice = std::exchange(new_choice_, std::nullopt);
    found.seconds_spent = improver_->seconds_spent();
    found.is_eager = improver_->is_eager();
    if (!found.goes_on) improver_.reset();
    return found;
  }

  bool is_idle(cudaStream_t stream, double seconds) override {
    const RelaxedCapture relaxed;
    const std::unique_lock lock(idle_mutex_, std::try_to_lock);
    return lock && idle_.wait(stream, seconds);
  }

  Footprint footprint(const Recipe& recipe) override {
    const RelaxedCapture relaxed;
    FftTunable tunable({problem_}, {});
    tunable.set_conditions({resolve_device(kCurrentDevice), 0, nullptr, {}});
    return tunable.footprint(recipe);
  }

  std::unique_ptr<TunedPlan> build(Footprint needs, WorkArea area, cudaStream_t stream) override {
    Options options;
    options.mode = mode_ == Mode::off || mode_ == Mode::adaptive ? mode_ : Mode::cache_only;
    options.time_limit = 0;  // the search is the subject's, which outlives its plans
    const bool borrows = needs.scratch > 0 && area.bytes >= needs.scratch;
    return std::make_unique<CudaPlan>(
        PlanAccess::without_scratch(PipelineAccess::pipeline(problem_), options, stream,
                                    borrows ? std::optional(area.bytes) : std::nullopt));
  }

  std::unique_ptr<HabitTest> test_habits(const PreloadCall& call, cudaStream_t stream) override {
    const RelaxedCapture relaxed;
    return problem_.input_bytes() <= budget_of(options_) ? start_habit_test(problem_, call, stream) : nullptr;
  }

  void start_timer(cudaStream_t stream) override {
    if (!timer_) timer_.emplace();
    timer_->start.record(stream);
  }

  void stop_timer(cudaStream_t stream) override { timer_->stop.record(stream); }

  std::optional<double> read_timer() override {
    const RelaxedCapture relaxed;
    return timer_->elapsed_ms();
  }

 private:
  std::unique_ptr<Improvable> running() {
    const auto take_over = [this](const TuneResult& choice, std::shared_ptr<Transform> transform) {
      if (!transform) return;
      new_choice_ = choice;
      compiled_ = std::move(transform);
    };
    // Trials run on the stream of the call that they are in, as its plan does.
    const auto run_cufft = [this](const Call& trial) {
      call_.in = const_cast<void*>(trial.in);
      call_.out = trial.out;
      check_cufft(call_.run_on_cufft(&call_), "timing the program's cuFFT plan");
    };
    return improvable({{problem_},
                       options_,
                       {{problem_, 0, run_cufft}},
                       [this] { return held_bytes_; },
                       {},
                       false,
                       take_over,
                       false});
  }

  Problem problem_;
  Options options_;
  Mode mode_ = Mode::off;
  cache::Store* store_ = nullptr;
  cache::Key key_;
  cache::Key miss_key_;
  std::shared_ptr<Slot> slot_;
  std::optional<TimingEvents> timer_;

  std::mutex idle_mutex_;
  IdleWatch idle_;

  PreloadCall call_{};
  Recipe first_recipe_;
  std::size_t held_bytes_ = 0;
  std::optional<TuneResult> new_choice_;
  std::shared_ptr<Transform> compiled_;  ///< while it lives, plans of the choice compile nothing
  std::optional<Improver> improver_;
};

class CudaBackend final : public Backend {
 public:
  std::uint64_t context() noexcept override { return current_context_id(); }
  void note_planning() noexcept override { prepare_idle_watches(); }
  bool is_capturing(cudaStream_t stream) override { return detail::is_capturing(stream); }
  void share_with_graph(cudaStream_t stream, std::shared_ptr<void> share) override {
    detail::share_with_graph(stream, std::move(share));
  }
  bool has_pending_error() noexcept override { return cudaPeekAtLastError() != cudaSuccess; }

  std::size_t allowance() override {
    const int device = resolve_device(kCurrentDevice);
    if (!environment_value("FFTUNE_MEMORY"))
      return identity_of(device).memory_bytes / kDeviceBytesPerAllowedByte;
    const RelaxedCapture relaxed;
    return budget_for(device, resolve({}), nullptr);
  }

  std::unique_ptr<Subject> subject(const Problem& problem) override {
    return std::make_unique<CudaSubject>(problem);
  }

  bool may_be_cached(const Problem& problem, const std::string& text) override {
    constexpr std::int64_t kMostKeys = 5000;
    std::call_once(has_read_, [&] { decided_ = store_for(resolve({})).decided_problems(kMostKeys); });
    if (!decided_ || decided_->contains(text)) return true;
    if (decided_->empty() || problem.batch == 1) return false;
    Problem member = problem;
    member.batch = 1;
    return decided_->contains(member.text());
  }

  void flush() noexcept override { process_journal().flush(); }

 private:
  std::once_flag has_read_;
  std::optional<std::set<std::string>> decided_;
};

}  // namespace

std::unique_ptr<Backend> cuda_backend() { return std::make_unique<CudaBackend>(); }

}  // namespace fftune::detail::preload

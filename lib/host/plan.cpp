#include <mutex>
#include <optional>

#include "device/nvtx.hpp"
#include "device/timer.hpp"
#include "fftune/host.hpp"
#include "host/tunable.hpp"
#include "problem/call_checks.hpp"
#include "problem/pipeline_access.hpp"
#include "runtime/adaptive/improver.hpp"
#include "runtime/adaptive/results.hpp"
#include "runtime/tuner.hpp"

namespace fftune {
namespace {

using detail::Description;
using detail::PipelineAccess;

Options on_host(Options options) {
  options.device = kHostDevice;
  options.allocator = nullptr;
  return options;
}

class ImprovableOnHost final : public detail::host::HostTunable, public detail::Improvable {
 public:
  /// The transform is null if the recipe is not new.
  using TakeOver = std::function<void(const TuneResult&, std::unique_ptr<detail::host::HostTransform>)>;

  ImprovableOnHost(const Description& problem, Options options, std::size_t held_bytes, TakeOver take_over)
      : HostTunable(problem),
        options_(std::move(options)),
        held_bytes_(held_bytes),
        take_over_(std::move(take_over)) {}

  Tunable& tunable() override { return *this; }
  detail::Instruments& instruments() override { return *instruments_; }
  /// Only a timing needs the cores to itself.
  bool needs_turn(detail::TrialStep::Kind kind) const override {
    return kind == detail::TrialStep::Kind::sample;
  }

  Options options() override {
    Options beside = options_;
    beside.memory = MemoryLimit::bytes(detail::search_budget(options_, held_bytes_));
    return beside;
  }

  bool is_compiled(const Recipe& choice) override {
    give_back();
    chosen_ = build(problem(), detail::host::method_of(choice));
    return true;
  }

  void take_over(const TuneResult& choice) override {
    take_over_(choice, std::move(chosen_));
    held_bytes_ = choice.workspace_bytes;
  }

 private:
  Options options_;
  std::size_t held_bytes_;
  TakeOver take_over_;
  std::unique_ptr<detail::host::HostTransform> chosen_;
  std::unique_ptr<detail::Instruments> instruments_ = detail::instruments_for(kHostDevice, nullptr);
};

}  // namespace

struct HostPlan::State {
  State(const Pipeline& wanted, const Options& given)
      : pipeline(wanted), tunable(PipelineAccess::problem(wanted)), options(on_host(given)) {
    detail::WithoutSweeps at_once;
    const detail::DelegateScope scope(detail::starts_at_once(options) ? &at_once : detail::tune_delegate);
    set_result(tune(tunable, options));
    if (at_once.could_improve(result().problem))
      improver.emplace([this] { return improvable(); }, result().recipe, at_once.near(result().problem));
  }

  const TuneResult& result() const { return results.latest().result; }

  void set_result(const TuneResult& chosen) {
    results.add({chosen, 0, {chosen, tunable.flops(), tunable.bytes()}});
  }

  std::unique_ptr<detail::Improvable> improvable() {
    const auto take_over = [this](const TuneResult& chosen,
                                  std::unique_ptr<detail::host::HostTransform> built) {
      if (built) tunable.switch_to(std::move(built));
      set_result(chosen);
    };
    return std::make_unique<ImprovableOnHost>(tunable.problem(), options, result().workspace_bytes,
                                              take_over);
  }

  void count_use(double seconds, std::int64_t batch) {
    const double share = static_cast<double>(batch) / static_cast<double>(tunable.problem().batch());
    // Once the search runs, a faster recipe would make the use so far look smaller.
    if (calls == 0 || (seconds / share < call_seconds && !improver->has_begun()))
      call_seconds = seconds / share;
    calls += share;
    if (!improver->review({static_cast<std::uint64_t>(calls), call_seconds}, nullptr)) improver.reset();
  }

  void execute(const void* in, void* out, const Operands* operands, std::optional<std::int64_t> given_batch) {
    const std::int64_t batch = given_batch.value_or(tunable.problem().batch());
    const detail::NvtxRange range("execute");
    const std::scoped_lock lock(mutex);
    const auto values = checks.admit(in, out, batch, operands, has_filter);
    if (!values) return;
    const bool needs_room = values->filter != nullptr && has_filter && has_signal_filter(tunable.problem());
    const detail::host::Buffer* room = needs_room ? &room_for_a_second_filter() : nullptr;
    const double start = improver ? detail::steady_seconds() : 0;
    tunable.executor().execute(in, out, batch, *values, room);
    results.latest().calls.count();
    if (improver) count_use(detail::steady_seconds() - start, batch);
  }

  detail::host::Buffer& room_for_a_second_filter() {
    if (spare.size() > 0) return spare;
    const std::size_t bytes = tunable.executor().spectra().size();
    const std::size_t needed = result().workspace_bytes + bytes;
    if (needed > tunable.budget())
      throw OutOfMemory("a filter beside that of set_filter", needed, tunable.budget());
    return spare = detail::host::Buffer(bytes);
  }

  Pipeline pipeline;
  detail::host::HostTunable tunable;
  detail::CallChecks checks{tunable.problem()};
  Problem bare = PipelineAccess::bare(tunable.problem());
  Options options;
  detail::Results<TuneResult> results;
  std::mutex mutex;
  bool has_filter = false;
  detail::host::Buffer spare;
  double calls = 0;  ///< counting partial batches as fractions
  double call_seconds = 0;
  std::optional<detail::Improver> improver;
};

HostPlan::HostPlan(const Pipeline& pipeline, const Options& options)
    : state_(std::make_unique<State>(pipeline, options)) {}
HostPlan::HostPlan(HostPlan&&) noexcept = default;
HostPlan& HostPlan::operator=(HostPlan&&) noexcept = default;
HostPlan::~HostPlan() = default;

TuneResult HostPlan::dry_run(const Pipeline& pipeline, const Options& options) {
  detail::host::HostTunable tunable(PipelineAccess::problem(pipeline));
  return look_up(tunable, on_host(options));
}

void HostPlan::set_filter(const void* filter) {
  state_->checks.set_filter(filter);
  const std::scoped_lock lock(state_->mutex);
  state_->tunable.executor().set_filter(filter);
  state_->has_filter = true;
}

void HostPlan::execute(const void* in, void* out, std::optional<std::int64_t> batch) {
  state_->execute(in, out, nullptr, batch);
}

void HostPlan::execute(const void* in, void* out, const Operands& operands,
                       std::optional<std::int64_t> batch) {
  state_->execute(in, out, &operands, batch);
}

const Problem& HostPlan::problem() const noexcept { return state_->bare; }

Pipeline HostPlan::pipeline() const { return state_->pipeline; }

const TuneResult& HostPlan::result() const noexcept { return state_->result(); }

}  // namespace fftune

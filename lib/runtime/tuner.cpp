#include "runtime/tuner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "device/cuda.hpp"
#include "device/identity.hpp"
#include "device/nvtx.hpp"
#include "device/timer.hpp"
#include "runtime/config/log.hpp"
#include "runtime/journal.hpp"
#include "runtime/lookup/policy.hpp"
#include "runtime/session.hpp"
#include "runtime/shipped_winner.hpp"

namespace fftune::detail {
namespace {

/// Makes the requested device current, and lets the thread allocate while some capture is under way.
class DeviceScope {
 public:
  explicit DeviceScope(const Options& options) : device_(resolve_device(options.device)), guard_(device_) {
    if (device_ != kHostDevice) relaxed_.emplace();
  }

  int device() const { return device_; }

 private:
  int device_;
  DeviceGuard guard_;
  std::optional<RelaxedCapture> relaxed_;
};

/// One request's way from the table, the store or a sweep to a prepared recipe.
class Tuner {
 public:
  Tuner(Tunable& tunable, const Options& options, cudaStream_t stream)
      : scope_(options), request_(tunable, options, scope_.device(), stream) {
    if (mode() != Mode::off) slot_ = slot_for(request_);
  }

  int device() const { return scope_.device(); }

  TuneResult tune(Instruments& instruments) {
    while (true) {
      TuneResult choice = choose(instruments);
      if (try_to_prepare(choice)) return labelled(std::move(choice));
    }
  }

  TuneResult start_at_once(const WithoutSweeps& hooks,
                           std::map<std::string, std::shared_ptr<Slot>>& to_improve) {
    const bool may_search = slot_ && seconds_allowed(request_.settings) > 0;
    for (bool is_heard = !hooks.on_untuned;;) {
      const Verdict verdict = consult();
      if (may_search && !verdict.choice && !std::exchange(is_heard, true)) hooks.on_untuned(request_.tunable);
      const bool is_put_off = hooks.puts_off && may_put_off(request_, verdict) &&
                              hooks.puts_off(request_.tunable, verdict.choice->recipe, verdict.is_borrowed) &&
                              can_start_on_baseline();
      TuneResult choice = choice_or_default(is_put_off ? Verdict() : verdict);
      if (!try_to_prepare(choice)) continue;
      if (!slot_ || (verdict.shortfall.empty() && !is_put_off)) return labelled(std::move(choice));
      const std::shared_ptr<Slot> near = slot_for_near_batches(request_);
      if (may_search) to_improve[request_.key.problem] = near;
      // Near batches borrow a winner, so one miss does for them all.
      if (verdict.is_miss && !near->miss_recorded.exchange(true)) {
        process_journal().add(request_.store(),
                              {request_.miss_key(), verdict.shortfall + ", and the mode is adaptive"});
      }
      return labelled(std::move(choice));
    }
  }

  TuneResult look_up() { return labelled(choice_or_default(consult())); }

  std::string reason_to_sweep() { return consult().shortfall; }

  TuneResult adopt(TuneResult choice) {
    const std::string subject =
        fmt::format("the recipe '{}' for {}", choice.recipe.text(), request_.key.problem);
    if (!request_.tunable.accepts(choice.recipe)) throw InputError(subject + " is not valid in this process");
    choice.workspace_bytes = request_.tunable.memory(choice.recipe);
    if (choice.workspace_bytes > budget()) throw OutOfMemory(subject, choice.workspace_bytes, budget());
    request_.tunable.prepare(choice.recipe);
    if (slot_ && choice.source != Source::untuned) {
      slot_->set_knowledge({{}, {}, choice, {}});
      slot_->swept = slot_->is_kept = true;
    }
    return labelled(std::move(choice));
  }

 private:
  Mode mode() const { return request_.settings.mode; }
  std::size_t& budget() { return request_.conditions.memory_budget; }

  /// Only a hit in the table is final: another process may have stored more since.
  Verdict consult() {
    if (!slot_) return {{}, "tuning is off"};
    const NvtxRange range("lookup");
    if (const auto known = slot_->knowledge()) {
      Verdict verdict = judge(request_, *known);
      if (verdict.shortfall.empty()) return verdict;
    }
    return consult_store();
  }

  Verdict consult_store() {
    const double start = steady_seconds();
    const Knowledge knowledge = read_knowledge(request_);
    cache_seconds_ += steady_seconds() - start;
    Verdict verdict = judge(request_, knowledge);
    slot_->set_knowledge(knowledge);
    return verdict;
  }

  bool wants_sweep(const Verdict& verdict) const {
    if (verdict.choice && verdict.choice->source == Source::pinned) return false;
    return !verdict.shortfall.empty() || (mode() == Mode::retune && !slot_->swept);
  }

  /// Empty if nothing stands in the way of a sweep.
  std::string obstacle(Instruments& instruments) const {
    if (mode() == Mode::cache_only || mode() == Mode::strict)
      return fmt::format("the mode is {}", to_string(mode()));
    if (sweep_ || has_stepped_down_) return "there was no room to tune";
    if (seconds_allowed(request_.settings) <= 0) return "there was no time to tune";
    if (!instruments.is_capturing()) return "";
    warn_once(request_.key.problem +
              " is not tuned while a stream is being captured; use it once beforehand");
    return "a stream was being captured";
  }

  TuneResult choose(Instruments& instruments) {
    Verdict verdict = consult();
    if (!slot_ || !wants_sweep(verdict)) return choice_or_default(verdict);
    if (mode() == Mode::cache_only && !verdict.choice && verify_shipped_winner(request_, instruments))
      verdict = consult_store();
    const std::string why_not = obstacle(instruments);
    if (why_not.empty()) return choice_or_default(sweep_once(instruments, std::move(verdict)));
    if (verdict.is_miss && !has_stepped_down_) record_miss(verdict.shortfall + ", and " + why_not);
    if (mode() == Mode::strict && !verdict.choice && !has_stepped_down_) {
      throw CacheMiss(fmt::format("{} on {}: {}, and {}", request_.key.problem, device_text(),
                                  verdict.shortfall, why_not));
    }
    return choice_or_default(verdict);
  }

  void record_miss(const std::string& reason) {
    log(LogLevel::info, request_.key.problem + ": " + reason);
    if (slot_->miss_recorded.exchange(true)) return;
    if (mode() == Mode::strict)
      return request_.store().add_notes({{request_.miss_key(), reason}});  // it may abort
    request_.store().add_miss(request_.miss_key(), reason);
  }

  /// Waits for whoever is already at it, in this process and then in others, and looks again after each wait.
  Verdict sweep_once(Instruments& instruments, Verdict verdict) {
    const auto is_answered = [&] {
      verdict = consult_store();
      return !wants_sweep(verdict);
    };
    std::unique_lock flight(slot_->flight, std::defer_lock);
    while (!flight.try_lock() && !is_interrupted(request_.options)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (is_answered() || is_interrupted(request_.options)) return verdict;
    const cache::Claim claim = claim_key(request_, is_answered);
    if (is_answered() || is_interrupted(request_.options)) return verdict;
    const DeviceClaim device(request_);
    if (is_answered() || is_interrupted(request_.options)) return verdict;
    if (seconds_allowed(request_.settings) <= 0) {
      if (verdict.is_miss) record_miss(verdict.shortfall + ", and there was no time to tune");
      return verdict;
    }

    log(LogLevel::info, fmt::format("tuning {}: {}", request_.key.problem,
                                    verdict.shortfall.empty() ? "the mode is retune" : verdict.shortfall));
    sweep_ = sweep_and_store(request_, instruments, device);
    if (sweep_->source != Source::tuned) return verdict;
    slot_->swept = true;
    if (mode() == Mode::retune) slot_->is_kept = true;
    const bool has_quiet_winner = verdict.choice && !verdict.is_miss && !verdict.choice->provisional;
    if (!sweep_->provisional || !has_quiet_winner) {
      verdict.choice = sweep_;
    } else if (!sweep_->interrupted) {
      postpone_search(request_);
    }
    slot_->set_knowledge(read_knowledge(request_));
    return verdict;
  }

  TuneResult choice_or_default(const Verdict& verdict) {
    if (verdict.choice) return *verdict.choice;
    TuneResult choice;
    choice.recipe = default_recipe();
    choice.workspace_bytes = request_.tunable.memory(choice.recipe);
    if (choice.workspace_bytes > budget())
      throw OutOfMemory(request_.key.problem, choice.workspace_bytes, budget());
    return choice;
  }

  /// After a failed allocation, a good step smaller if possible: the next size down would fail too.
  Recipe default_recipe() {
    try {
      return request_.default_recipe(has_stepped_down_ ? budget() / 4 * 3 : budget());
    } catch (const OutOfMemory&) {
      if (!has_stepped_down_) throw;
    }
    try {
      return request_.default_recipe(budget());
    } catch (const OutOfMemory&) {
      std::rethrow_exception(failed_allocation_);  // it knows what was really available
    }
  }

  bool can_start_on_baseline() {
    try {
      return !has_stepped_down_ && default_recipe() == request_.tunable.baseline();
    } catch (const OutOfMemory&) {
      return false;
    }
  }

  /// False after ruling the choice out, so that the next one differs.
  bool try_to_prepare(const TuneResult& choice) {
    try {
      request_.tunable.prepare(choice.recipe);
      return true;
    } catch (const OutOfMemory& error) {
      if (choice.source == Source::pinned || choice.workspace_bytes == 0) throw;
      log(LogLevel::info, fmt::format("{}: stepping down from {}: {}", request_.key.problem,
                                      choice.recipe.text(), error.what()));
      failed_allocation_ = std::current_exception();
      has_stepped_down_ = true;
      budget() = choice.workspace_bytes - 1;
    } catch (const Error& error) {
      if (is_sticky(error) || choice.source == Source::pinned || choice.source == Source::untuned) throw;
      warn_once(
          fmt::format("{}: cannot build {}: {}", request_.key.problem, choice.recipe.text(), error.what()));
      request_.rejected.push_back(choice.recipe);
    }
    return false;
  }

  std::string device_text() const { return identity_of(device()).text(request_.key.uses_link); }

  TuneResult labelled(TuneResult result) {
    result.problem = request_.key.problem;
    result.device = device_text();
    result.cache_seconds = cache_seconds_;
    result.interrupted = result.source == Source::untuned && is_interrupted(request_.options);
    if (!sweep_) return result;
    result.trials = sweep_->trials;
    result.tune_seconds = sweep_->tune_seconds;
    result.interrupted = result.interrupted || sweep_->interrupted;
    result.sweep = std::move(sweep_->sweep);
    return result;
  }

  DeviceScope scope_;
  TuneRequest request_;
  std::shared_ptr<Slot> slot_;  ///< null when the mode is `off`
  std::optional<TuneResult> sweep_;
  double cache_seconds_ = 0;
  bool has_stepped_down_ = false;
  std::exception_ptr failed_allocation_;
};

}  // namespace

thread_local TuneDelegate* tune_delegate = nullptr;

TuneResult tune_with(Tunable& tunable, const Options& options, cudaStream_t stream,
                     Instruments& instruments) {
  return Tuner(tunable, options, stream).tune(instruments);
}

std::string reason_to_sweep(Tunable& tunable, const Options& options) {
  return Tuner(tunable, options, nullptr).reason_to_sweep();
}

TuneResult adopt(Tunable& tunable, const Options& options, cudaStream_t stream, TuneResult choice) {
  return Tuner(tunable, options, stream).adopt(std::move(choice));
}

TuneResult WithoutSweeps::tune(Tunable& tunable, const Options& options, cudaStream_t stream) {
  return Tuner(tunable, options, stream).start_at_once(*this, to_improve_);
}

bool starts_at_once(const Options& options) {
  return tune_delegate == nullptr && !is_sweeping() && resolve(options).mode == Mode::adaptive;
}

bool is_collective() {
  return tune_delegate != nullptr && dynamic_cast<WithoutSweeps*>(tune_delegate) == nullptr;
}

Options with_sweeps(Options options) {
  if (resolve(options).mode == Mode::adaptive) options.mode = Mode::tune;
  return options;
}

void forget_process_state() {
  clear_table();
  reset_total_tuning_time();
}

}  // namespace fftune::detail

namespace fftune {

TuneResult tune(Tunable& tunable, const Options& options, cudaStream_t stream) {
  if (detail::TuneDelegate* delegate = detail::tune_delegate) {
    const detail::DelegateScope direct(nullptr);
    return delegate->tune(tunable, options, stream);
  }
  detail::Tuner tuner(tunable, options, stream);
  return tuner.tune(*detail::instruments_for(tuner.device(), stream));
}

TuneResult look_up(Tunable& tunable, const Options& options) {
  return detail::Tuner(tunable, options, nullptr).look_up();
}

}  // namespace fftune

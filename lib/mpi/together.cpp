#include "mpi/together.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "device/cuda.hpp"
#include "device/identity.hpp"
#include "device/memory_gate.hpp"
#include "fftune/mpi.hpp"
#include "runtime/claims.hpp"
#include "runtime/lookup/table.hpp"
#include "runtime/tuner.hpp"

namespace fftune::mpi {
namespace detail {
namespace {

struct TuneCall {
  Tunable& tunable;
  const Options& options;
  cudaStream_t stream;
};

/// What a rank asks for in one round. A rank whose work is done asks for nothing.
struct Wish {
  std::string key;       ///< equal where one recipe serves both
  std::string instance;  ///< equal where the device is the same one
  std::size_t budget = 0;
  std::size_t free_bytes = 0;
};

Message wish_message(const TuneCall& call) {
  const int device = core::resolve_device(call.options.device);
  const core::DeviceGuard guard(device);
  const core::TuneRequest request(call.tunable, call.options, device, call.stream);
  const core::DeviceIdentity& identity = core::identity_of(device);
  const std::size_t idle = call.options.allocator ? call.options.allocator->idle_bytes() : 0;
  return {fmt::format("{}\n{}\n{}\n{}\n{}", identity.text(request.key.uses_link), request.key.problem,
                      request.narrowing, request.versions, to_string(request.settings.mode)),
          identity.instance, std::to_string(request.conditions.memory_budget),
          std::to_string(core::free_memory(device).value_or(core::kAssumedFreeBytes) + idle)};
}

std::vector<Wish> gather_wishes(MPI_Comm ranks, const std::function<Message()>& compose) {
  std::vector<Wish> wishes;
  std::map<std::string, std::size_t> sharers;
  for (const Message& words : exchange(ranks, compose)) {
    wishes.push_back(words.empty() ? Wish{}
                                   : Wish{words[0], words[1], std::stoull(words[2]), std::stoull(words[3])});
    ++sharers[wishes.back().instance];
  }
  // Ranks on one device all saw the same free memory, and will all allocate from it.
  for (Wish& wish : wishes) wish.budget = std::min(wish.budget, wish.free_bytes / sharers[wish.instance]);
  return wishes;
}

/// One call of tune() on each rank that still has one. All ranks work out the same schedule.
class Round {
 public:
  Round(MPI_Comm ranks, std::vector<Wish> wishes) : ranks_(ranks), wishes_(std::move(wishes)) {
    // The rank with the least memory leads, so that its winner fits the others.
    for (std::size_t rank = 0; rank < wishes_.size(); ++rank) {
      if (wishes_[rank].key.empty()) continue;
      std::size_t& leader = leaders_.try_emplace(wishes_[rank].key, rank).first->second;
      if (wishes_[rank].budget < wishes_[leader].budget) leader = rank;
    }
    std::map<std::string, int> queues;
    for (const auto& [key, leader] : leaders_) {
      const int shift = queues[wishes_[leader].instance]++;
      shifts_ = std::max(shifts_, shift + 1);
      if (leader == rank_) own_shift_ = shift;
    }
  }

  bool is_empty() const { return leaders_.empty(); }

  /// `call` is null on a rank that only keeps the others company.
  TuneResult play(const TuneCall* call) {
    TuneResult result;
    for (int shift = 0; shift < shifts_; ++shift) {
      const std::vector<Message> messages = exchange(ranks_, [&] {
        if (shift != own_shift_) return Message{};
        Options options = call->options;
        options.memory = MemoryLimit::bytes(wishes_[rank_].budget);
        result = fftune::tune(call->tunable, options, call->stream);
        return result_message(result);
      });
      if (call == nullptr || own_shift_) continue;
      if (const Message& words = messages[leaders_.at(wishes_[rank_].key)]; !words.empty())
        result = result_in(words);
    }
    on_all(ranks_, [&] {
      if (call != nullptr && !own_shift_)
        result = core::adopt(call->tunable, call->options, call->stream, result);
    });
    return result;
  }

 private:
  MPI_Comm ranks_;
  std::vector<Wish> wishes_;
  std::size_t rank_ = static_cast<std::size_t>(rank_in(ranks_));
  std::map<std::string, std::size_t> leaders_;  ///< by key
  int shifts_ = 0;
  std::optional<int> own_shift_;
};

/// Turns each tune() of this thread into a round, until a rank fails.
class Collective final : public core::TuneDelegate {
 public:
  explicit Collective(MPI_Comm ranks) : ranks_(ranks) {}

  TuneResult tune(Tunable& tunable, const Options& options, cudaStream_t stream) override {
    const TuneCall call{tunable, options, stream};
    TuneResult result;
    shared_failure_.attempt([&] {
      result = Round(ranks_, gather_wishes(ranks_, [&] { return wish_message(call); })).play(&call);
    });
    shared_failure_.rethrow();
    return result;
  }

  /// Joins the rounds of the ranks that are still at work.
  void finish(const FirstFailure& own_failure) const {
    shared_failure_.rethrow();
    const auto nothing = [&] {
      own_failure.rethrow();
      return Message{};
    };
    for (Round round(ranks_, gather_wishes(ranks_, nothing)); !round.is_empty();) {
      round.play(nullptr);
      round = Round(ranks_, gather_wishes(ranks_, nothing));
    }
  }

 private:
  MPI_Comm ranks_;
  FirstFailure shared_failure_;  ///< every rank knows of it, so none will join another round
};

}  // namespace

Message result_message(const TuneResult& result) {
  const Source source = result.source == Source::tuned ? Source::cache : result.source;
  return {result.recipe.text(),
          word_of(source),
          word_of(result.time_ms),
          word_of(result.baseline_ms),
          word_of(result.provisional),
          result.problem,
          result.device};
}

TuneResult result_in(const Message& words) {
  TuneResult result;
  result.recipe = Recipe::parse(words[0]);
  result.source = value_in<Source>(words[1]);
  result.time_ms = value_in<double>(words[2]);
  result.baseline_ms = value_in<double>(words[3]);
  result.provisional = value_in<bool>(words[4]);
  result.problem = words[5];
  result.device = words[6];
  return result;
}

void refuse_inside_together() {
  if (core::tune_delegate != nullptr)
    throw InputError("a collective call was made inside fftune::mpi::together");
}

void run_together(MPI_Comm ranks, const std::function<void()>& work) {
  if (core::is_sweeping()) return work();
  refuse_inside_together();
  size_of(ranks);
  // So that a kernel which some ranks have launched before asks again on all of them.
  ++core::table_generation;
  Collective collective(ranks);
  FirstFailure failure;
  failure.attempt([&] {
    const core::DelegateScope scope(&collective);
    work();
  });
  collective.finish(failure);
}

}  // namespace detail

TuneResult tune(MPI_Comm ranks, Tunable& tunable, const Options& options, cudaStream_t stream) {
  return together(ranks, [&] { return fftune::tune(tunable, options, stream); });
}

}  // namespace fftune::mpi

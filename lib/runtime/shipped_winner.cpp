#include "runtime/shipped_winner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "device/cuda.hpp"
#include "runtime/config/log.hpp"
#include "runtime/lookup/policy.hpp"
#include "runtime/tuning_hooks.hpp"
#include "tune/runner.hpp"

namespace fftune::detail {
namespace {

bool has_faulted(const TuneRequest& request, const std::string& recipe) {
  return std::ranges::count(request.store().faults(request.stored_key, request.versions), recipe,
                            &cache::Fault::recipe) != 0;
}

Candidate checked(const TuneRequest& request, Instruments& instruments, const std::string& recipe) {
  SweepTerms terms;
  terms.on_trial = [&](const Trial& trial) {
    if (trial.status == Trial::Status::faulted)
      request.store().add_fault(request.stored_key, recipe, request.versions);
  };
  Candidate candidate;
  candidate.recipe = Recipe::parse(recipe);
  try {
    instruments.settle();  // an error left by the program must not be blamed on the recipe
    const TuningHooks hooks(request.tunable);
    StepMachine machine([&] { return instruments.now(); });
    Runner runner(request.tunable, terms, machine);
    machine.begin(runner.verify(candidate));
    drive(machine, request.tunable, request.conditions.stream, instruments);
  } catch (const Error& error) {
    if (is_sticky(error)) throw;
    candidate.status = Trial::Status::failed;
    candidate.reason = error.what();
  }
  return candidate;
}

}  // namespace

bool verify_shipped_winner(const TuneRequest& request, Instruments& instruments) {
  std::optional<cache::Record> record = shipped_record(request);
  if (!record || instruments.is_capturing()) return false;
  const std::string recipe = record->winners.front().recipe;
  if (has_faulted(request, recipe)) return false;
  const Candidate trial = checked(request, instruments, recipe);
  if (trial.status != Trial::Status::verified) {
    log(trial.status == Trial::Status::wrong ? LogLevel::warn : LogLevel::info,
        fmt::format("{}: the shipped winner, '{}', is not used: {}", request.key.problem, recipe,
                    trial.reason));
    return false;
  }
  // Under versions of its own, so that a sweep on this machine is never merged into it.
  record->versions += " origin=shipped";
  request.store().save(*std::move(record));
  return true;
}

}  // namespace fftune::detail

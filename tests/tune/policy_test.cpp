#include <sqlite3.h>
#include <sys/wait.h>

#include <atomic>
#include <future>
#include <thread>

#include "cache/sql.hpp"
#include "device/identity.hpp"
#include "device/jit.hpp"
#include "runtime/journal.hpp"
#include "tune/narrowing.hpp"
#include "tune/simulation.hpp"

namespace fftune::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Policy : public TunerTest {
 protected:
  detail::cache::Connection open_cache() const { return {*options.cache, SQLITE_OPEN_READWRITE}; }
  void edit(const std::string& statement) const { open_cache().run_script(statement); }
  void pin(const std::string& recipe) const {
    edit("INSERT OR REPLACE INTO pins SELECT id, '" + recipe + "', 1 FROM keys");
  }
  std::int64_t misses() const { return open_cache().scalar("SELECT sum(count) FROM misses"); }

  static Simulated member_of_family(std::int64_t batch, std::size_t bytes_per_member = 8) {
    Simulated member({{1, {10}}, {2, {5}}});
    member.its_key = {
        "family batch=" + std::to_string(batch), "v1", false, "family", batch, bytes_per_member};
    return member;
  }

  /// Faster takes more memory.
  Simulated work{{{1, {10, 0}}, {2, {8, 100}}, {3, {6, 400}}, {4, {4, 800}}, {5, {30, 0}}}};
};

TEST_F(Policy, ASecondProcessMakesNoTrial) {
  const TuneResult first = tune(work);
  const TuneResult second = tune_anew(work);
  EXPECT_EQ(second.source, Source::cache);
  EXPECT_EQ(second.recipe, first.recipe);
  EXPECT_EQ(second.time_ms, first.time_ms);
  EXPECT_EQ(second.baseline_ms, first.baseline_ms);
  EXPECT_EQ(second.workspace_bytes, 800U);
  EXPECT_GT(second.cache_seconds, 0);
  EXPECT_TRUE(work.runs.empty());
  EXPECT_EQ(work.prepared, 4);
}

TEST_F(Policy, TheTableAnswersWithoutTheStore) {
  tune(work);
  edit("DELETE FROM sweeps");
  const TuneResult again = tune(work);
  EXPECT_EQ(again.source, Source::cache);
  EXPECT_EQ(again.cache_seconds, 0);
}

TEST_F(Policy, LookingUpPreparesAndStoresNothing) {
  EXPECT_EQ(look_up(work, options).source, Source::untuned);
  EXPECT_EQ(detail::reason_to_sweep(work, options), "it has not been tuned");
  EXPECT_EQ(work.prepared, 0);
  EXPECT_FALSE(std::filesystem::exists(*options.cache));
  tune(work);
  EXPECT_EQ(look_up(work, options).recipe, tile(4));
}

TEST_F(Policy, OffLeavesTheCacheAloneAndALaterRunTunes) {
  options.mode = Mode::off;
  EXPECT_EQ(tune(work).source, Source::untuned);
  EXPECT_EQ(work.prepared, 1);
  EXPECT_FALSE(std::filesystem::exists(*options.cache));
  options.mode = Mode::tune;
  EXPECT_EQ(tune(work).source, Source::tuned);
  options.mode = Mode::off;
  EXPECT_EQ(tune(work).recipe, tile(1));
}

TEST_F(Policy, InTheAdaptiveModeNearBatchesShareOneMiss) {
  Simulated batches({{1, {2}}, {2, {1}}});
  options.mode = Mode::adaptive;
  for (std::int64_t batch = 33; batch <= 128; ++batch) {
    batches.its_key = {"family batch=" + std::to_string(batch), "v1", false, "family", batch, 8};
    detail::WithoutSweeps().tune(batches, options, nullptr);
  }
  detail::process_journal().flush();
  EXPECT_EQ(misses(), 2);
}

TEST_F(Policy, CacheOnlyRunsTheDefaultAndRecordsTheMissOnce) {
  options.mode = Mode::cache_only;
  EXPECT_EQ(tune(work).source, Source::untuned);
  tune(work);
  EXPECT_TRUE(work.runs.empty());
  EXPECT_EQ(misses(), 1);
}

TEST_F(Policy, StrictThrowsOnAMiss) {
  options.mode = Mode::strict;
  EXPECT_THAT([&] { tune(work); },
              ThrowsMessage<CacheMiss>(AllOf(HasSubstr("simulated"), HasSubstr("not been tuned"))));
  EXPECT_TRUE(work.runs.empty());
}

TEST_F(Policy, RetuneSweepsOncePerProcess) {
  tune(work);
  work.costs[5].ms = 1;
  options.mode = Mode::retune;
  EXPECT_EQ(tune_anew(work).recipe, tile(5));
  EXPECT_EQ(tune(work).trials, 0);
}

TEST_F(Policy, NothingIsTimedUnderCapture) {
  work.clock.capturing = true;
  EXPECT_THAT(stderr_of([&] { EXPECT_EQ(tune(work).source, Source::untuned); }), HasSubstr("captured"));
  EXPECT_TRUE(work.runs.empty());
  work.clock.capturing = false;
  EXPECT_EQ(tune(work).source, Source::tuned);
}

TEST_F(Policy, TheTotalLimitEndsTuningForTheProcess) {
  options.total_time_limit = 0.01;
  EXPECT_EQ(tune(work).source, Source::tuned);
  Simulated other = member_of_family(1);
  EXPECT_EQ(tune(other).source, Source::untuned);
  EXPECT_EQ(misses(), 1);
  options.total_time_limit.reset();
  EXPECT_EQ(tune_anew(work).recipe, tile(4)) << "the cut search goes on";
}

TEST_F(Policy, UnderATotalLimitEachProcessMovesOnToTheNextProblem) {
  options.total_time_limit = 0.01;
  tune(work);
  EXPECT_EQ(tune_anew(work).trials, 0);
  Simulated other = member_of_family(1);
  EXPECT_EQ(tune(other).source, Source::tuned);
}

TEST_F(Policy, TheTotalLimitEndsAWaitForAnotherProcess) {
  const detail::cache::Claim claim = store().claim_device(detail::identity_of(kHostDevice).instance, {});
  options.total_time_limit = 0.1;
  EXPECT_EQ(tune(work).source, Source::untuned);
  EXPECT_EQ(misses(), 1);
}

TEST_F(Policy, AfterAnUpgradeOnlyOldFinalistsAndNewCandidatesAreTimed) {
  work.costs = {{1, {10}}, {2, {5}}, {3, {5.2}}, {4, {30}}};
  tune(work);
  work.its_key.version = "v2";
  work.costs[3].ms = 4;
  work.costs[5] = {20};
  EXPECT_EQ(tune_anew(work).recipe, tile(3));
  EXPECT_THAT(work.tried(), ElementsAre(1, 2, 3, 5));
  EXPECT_EQ(tune_anew(work).source, Source::cache);
}

TEST_F(Policy, ModesThatNeverTimeTakeAStaleRecipe) {
  tune(work);
  work.its_key.version = "v2";
  for (const Mode mode : {Mode::cache_only, Mode::strict}) {
    options.mode = mode;
    EXPECT_EQ(tune_anew(work).recipe, tile(4));
    EXPECT_TRUE(work.runs.empty());
  }
  EXPECT_EQ(misses(), 2);
}

TEST_F(Policy, ShippedAndOldProvisionalWinnersAreTimedAgain) {
  tune(work);
  edit("UPDATE sweeps SET provisional = 1, tuned_at = tuned_at - 7200");
  EXPECT_EQ(tune_anew(work).source, Source::tuned);
  EXPECT_FALSE(records(work).at(0).record.provisional);
  edit("UPDATE sweeps SET origin = 'shipped'");
  EXPECT_EQ(tune_anew(work).source, Source::tuned);
  EXPECT_EQ(tune_anew(work).source, Source::cache);
}

TEST_F(Policy, AColdBaselineOfRelease01GivesNoGainAndIsTimedAgainOnce) {
  tune(work);
  edit(
      "UPDATE sweeps SET baseline_ms = 1870; UPDATE winners SET time_ms = 1870 WHERE recipe = 'tile=1';"
      "UPDATE trials SET time_ms = 1870, samples = 1 WHERE recipe IN ('tile=1', 'tile=5')");
  options.mode = Mode::strict;
  const TuneResult stored = tune_anew(work);
  EXPECT_EQ(stored.recipe, tile(4));
  EXPECT_EQ(stored.baseline_ms, 0);
  options.mode = Mode::tune;
  EXPECT_NEAR(tune_anew(work).baseline_ms, 10, 1e-6);
  EXPECT_THAT(work.tried(), testing::IsSupersetOf({1, 4, 5}));
  const TuneResult healed = tune_anew(work);
  EXPECT_EQ(healed.source, Source::cache);
  EXPECT_NEAR(healed.baseline_ms, 10, 1e-6);
  EXPECT_NEAR(records(work).at(0).record.winners.back().time_ms, 10, 1e-6);
}

TEST_F(Policy, AColdBaselineThatNoLongerFitsIsForgotten) {
  work.costs[1].bytes = 900;
  tune(work);
  edit(
      "UPDATE sweeps SET baseline_ms = 1870; UPDATE trials SET time_ms = 1870, samples = 1 WHERE recipe = "
      "'tile=1'");
  options.memory = MemoryLimit::bytes(850);
  EXPECT_EQ(tune_anew(work).source, Source::tuned);
  EXPECT_EQ(tune_anew(work).source, Source::cache);
  EXPECT_EQ(records(work).at(0).record.baseline_ms, 0);
}

TEST_F(Policy, ABaselineThatIsReallySlowIsNotTakenForCold) {
  work.costs = {{1, {3000}}, {2, {5}}};
  EXPECT_EQ(trial_of(tune(work), 1).samples, 1);
  const TuneResult again = tune_anew(work);
  EXPECT_EQ(again.source, Source::cache);
  EXPECT_NEAR(again.baseline_ms, 3000, 1e-6);
}

/// The baseline is a library's, and the rest are kernels.
struct WithKernels : Simulated {
  using Simulated::Simulated;
  Space space() const override {
    Space all;
    for (const auto& [width, cost] : costs)
      all.list(width == 1 ? tile(1) : tile(width).set("strategy", "block"));
    return all;
  }
};

TEST_F(Policy, ASweepWithoutACompilerIsIncompleteAndIsMadeAgainLater) {
  WithKernels kernels(work.costs);
  kernels.on_prepare = [](std::int64_t width) {
    if (width != 1) throw DeviceError(std::string(detail::kCompileFailure) + "unrecognized option");
  };
  EXPECT_EQ(tune(kernels).recipe, tile(1));
  EXPECT_FALSE(records(kernels).at(0).record.complete);
  EXPECT_EQ(tune(kernels).source, Source::cache) << "not by every plan";
  kernels.on_prepare = nullptr;
  edit("UPDATE claims SET expires_at = expires_at - 3601");
  EXPECT_EQ(tune_anew(kernels).recipe["tile"], 4);
  EXPECT_TRUE(records(kernels).at(0).record.complete);
}

TEST_F(Policy, ASweepThatWasOfferedNoKernelsIsIncomplete) {
  Simulated without = work;
  without.its_key.version += std::string(" ") + detail::kNoCompiler;
  without.costs = {{1, {10}}};
  tune(without);
  EXPECT_FALSE(records(without).at(0).record.complete);
  EXPECT_EQ(tune_anew(without).source, Source::cache);
  EXPECT_EQ(tune_anew(work).recipe, tile(4));
}

TEST_F(Policy, OneKernelThatDoesNotCompileLeavesASweepComplete) {
  WithKernels kernels(work.costs);
  kernels.on_prepare = [](std::int64_t width) {
    if (width == 4) throw DeviceError(std::string(detail::kCompileFailure) + "too much shared data");
  };
  EXPECT_EQ(tune(kernels).recipe["tile"], 3);
  EXPECT_TRUE(records(kernels).at(0).record.complete);
}

TEST_F(Policy, AnIllegalRowIsAMissThatHeals) {
  tune(work);
  for (const std::string recipe : {"tile=77", "tile=wide", "no equals sign"}) {
    edit("UPDATE winners SET recipe = '" + recipe + "' WHERE position = 0");
    detail::forget_process_state();
    EXPECT_THAT(detail::reason_to_sweep(work, options), HasSubstr("not valid"));
    EXPECT_EQ(tune_anew(work).recipe, tile(4));
    EXPECT_EQ(tune_anew(work).source, Source::cache);
  }
}

TEST_F(Policy, ADefaultOutsideTheSpaceCanBeAHit) {
  struct Apart : Simulated {
    using Simulated::Simulated;
    Space space() const override { return Space().list(tile(1)); }
    std::optional<Recipe> baseline() const override { return std::nullopt; }
    Recipe default_recipe(std::size_t /*budget*/) const override { return tile(4); }
  } apart(work.costs);
  EXPECT_EQ(tune(apart).recipe, tile(4));
  EXPECT_EQ(tune_anew(apart).source, Source::cache);
}

TEST_F(Policy, AnotherDevicesRowIsAMiss) {
  tune(work);
  edit("UPDATE devices SET model = 'another'");
  EXPECT_EQ(tune_anew(work).source, Source::tuned);
}

TEST_F(Policy, AWinnerThatNoLongerBuildsIsReplaced) {
  tune(work);
  work.on_prepare = [](std::int64_t width) {
    if (width == 4) throw DeviceError("does not compile");
  };
  options.log = "off";
  EXPECT_EQ(tune_anew(work).recipe, tile(3));
  EXPECT_EQ(tune_anew(work).trials, 0);
}

TEST_F(Policy, ASiteCacheAnswersAndIsNotWritten) {
  tune(work);
  options.site_cache = {*options.cache};
  options.cache = folder / "own.db";
  EXPECT_EQ(tune_anew(work).source, Source::cache);
  EXPECT_FALSE(std::filesystem::exists(*options.cache));
}

TEST_F(Policy, APinRunsExactlyOrFails) {
  tune(work);
  pin("tile=2");
  options.mode = Mode::retune;
  const TuneResult result = tune_anew(work);
  EXPECT_EQ(result.source, Source::pinned);
  EXPECT_EQ(work.prepared, 2);
  EXPECT_TRUE(work.runs.empty());

  work.on_prepare = [](std::int64_t) { throw OutOfMemory("a buffer", 100, 0); };
  EXPECT_THROW(tune_anew(work), OutOfMemory);
  work.on_prepare = nullptr;
  options.memory = MemoryLimit::bytes(99);
  EXPECT_THROW(tune_anew(work), OutOfMemory);
  pin("tile=77");
  EXPECT_THAT([&] { tune_anew(work); }, ThrowsMessage<InputError>(HasSubstr("pinned")));
}

TEST_F(Policy, ANarrowedWinnerNeverPassesForAnUnrestrictedOne) {
  options.tile = {2, 5};
  const TuneResult narrow = tune(work);
  EXPECT_EQ(narrow.recipe, tile(2));
  EXPECT_NEAR(narrow.baseline_ms, 10, 1e-6);
  EXPECT_THAT(work.tried(), ElementsAre(1, 2, 5));
  options.tile = {5};
  EXPECT_EQ(tune(work).recipe, tile(5)) << "even though the baseline is faster";
  options.tile = {};
  EXPECT_EQ(tune(work).recipe, tile(4));
  options.tile = {5, 2};
  EXPECT_EQ(tune_anew(work).source, Source::cache);
  EXPECT_EQ(work.prepared, 2);
}

TEST_F(Policy, ANarrowingThatAppliesToNothingWarns) {
  options.streams = {3};
  options.tile = {3};
  EXPECT_THAT(stderr_of([&] { EXPECT_EQ(tune(work).recipe, tile(3)); }),
              HasSubstr("streams=3 applies to no"));
  EXPECT_EQ(records(work).at(0).record.narrowing, "tile=3");
  options.mode = Mode::off;
  EXPECT_EQ(tune(work).recipe, tile(3)) << "the default is narrowed too";
}

TEST_F(Policy, ADefaultThatRecipesLeaveOutCanBeAskedFor) {
  struct Clustered : Simulated {
    using Simulated::Simulated;
    Space space() const override {
      return Space()
          .list(tile(1))
          .list(tile(2))
          .list(tile(3).set("cluster", 2))
          .list(tile(4).set("cluster", 4));
    }
    Recipe with_defaults(const Recipe& recipe) const override {
      return recipe == tile(1) ? recipe : Recipe(recipe).set("cluster", recipe.value_or("cluster", 1));
    }
  } clustered({{1, {1}}, {2, {5}}, {3, {6}}, {4, {2}}});
  for (const std::vector<std::int64_t>& values : {std::vector<std::int64_t>{1}, {1, 2}}) {
    options.only["cluster"] = values;
    EXPECT_EQ(tune_anew(clustered).recipe, tile(2));
    EXPECT_EQ(clustered.tried().contains(3), values.size() == 2);
    EXPECT_EQ(tune_anew(clustered).source, Source::cache);
  }
}

TEST_F(Policy, BatchesWithinAFactorOfTwoBorrow) {
  Simulated first = member_of_family(100);
  tune(first);
  Simulated near = member_of_family(200);
  const TuneResult borrowed = tune(near);
  EXPECT_EQ(borrowed.source, Source::cache);
  EXPECT_EQ(borrowed.problem, "family batch=200");
  EXPECT_NEAR(borrowed.time_ms, 10, 1e-6);
  Simulated far = member_of_family(49);
  EXPECT_EQ(tune(far).source, Source::tuned);
  Simulated stranger = member_of_family(101);
  stranger.its_key.family = "another length";
  EXPECT_EQ(tune(stranger).source, Source::tuned);
}

TEST_F(Policy, BatchesFarBeyondTheCacheBorrowAtAnyRatio) {
  Simulated first = member_of_family(100, std::size_t{1} << 30);
  tune(first);
  Simulated huge = member_of_family(10000, std::size_t{1} << 30);
  EXPECT_EQ(tune(huge).source, Source::cache);
}

TEST_F(Policy, ASmallerBudgetPicksAmongVerifiedWinners) {
  tune(work);
  EXPECT_THAT(work.verified, ElementsAre(1, 2, 3, 4));
  for (const auto& [budget, width] : std::map<std::size_t, int>{{799, 3}, {100, 2}, {0, 1}}) {
    options.memory = MemoryLimit::bytes(budget);
    EXPECT_EQ(tune_anew(work).recipe, tile(width));
    EXPECT_TRUE(work.runs.empty());
  }
}

TEST_F(Policy, ALargerBudgetTimesOnlyWhatWasSkipped) {
  options.memory = MemoryLimit::bytes(450);
  work.on_prepare = [](std::int64_t width) { EXPECT_NE(width, 4); };
  EXPECT_EQ(trial_of(tune(work), 4).status, Trial::Status::over_budget);
  options.memory = MemoryLimit::bytes(700);
  EXPECT_EQ(tune_anew(work).trials, 0);

  work.on_prepare = nullptr;
  options.memory = MemoryLimit::bytes(800);
  EXPECT_EQ(tune_anew(work).recipe, tile(4));
  EXPECT_THAT(work.tried(), ElementsAre(1, 3, 4)) << "the baseline, the old winner and the skipped one";
  options.memory = MemoryLimit::bytes(100);
  EXPECT_EQ(tune_anew(work).recipe, tile(2));
  EXPECT_TRUE(work.runs.empty());
}

TEST_F(Policy, ASearchOnABusyDeviceIsPutOffButNotCounted) {
  options.memory = MemoryLimit::bytes(450);
  tune(work);
  options.memory = MemoryLimit::bytes(800);
  work.slowdown = [&] { return work.runs.size() > 8 ? 2.0 : 1.0; };
  const TuneResult busy = tune_anew(work);
  EXPECT_GT(busy.trials, 0);
  EXPECT_EQ(busy.recipe, tile(3));
  EXPECT_EQ(tune_anew(work).trials, 0);

  work.slowdown = [] { return 1.0; };
  edit("UPDATE claims SET expires_at = expires_at - 7200");
  EXPECT_EQ(tune_anew(work).recipe, tile(4));
}

TEST_F(Policy, WhatALargerBudgetHadNoTimeForIsTimedByALongerSearch) {
  options.memory = MemoryLimit::bytes(450);
  tune(work);
  options.memory = MemoryLimit::bytes(800);
  options.time_limit = 0.01;
  EXPECT_NE(tune_anew(work).recipe, tile(4));
  options.time_limit = 10;
  EXPECT_EQ(tune_anew(work).recipe, tile(4));
}

TEST_F(Policy, AHitIsGatedOnTodaysSize) {
  tune(work);
  work.costs[4].bytes = 2000;
  EXPECT_EQ(tune_anew(work).recipe, tile(3));
}

TEST_F(Policy, AFailedAllocationStepsDown) {
  const auto has_only = [&](std::size_t bytes) {
    work.on_prepare = [&, bytes](std::int64_t width) {
      if (work.costs.at(width).bytes > bytes)
        throw OutOfMemory("a buffer", work.costs.at(width).bytes, bytes);
    };
  };
  tune(work);
  has_only(150);
  EXPECT_EQ(tune_anew(work).recipe, tile(2));
  EXPECT_TRUE(work.runs.empty());

  options.mode = Mode::off;
  work.costs = {{1, {1, 900}}, {2, {1, 800}}, {3, {1, 140}}};
  EXPECT_EQ(tune(work).recipe, tile(3));
  has_only(10);
  EXPECT_THAT([&] { tune(work); }, ThrowsMessage<OutOfMemory>(HasSubstr("140 bytes, but 10")));
}

TEST_F(Policy, WhenNothingFitsTheErrorGivesBothSizes) {
  work.costs = {{1, {1, 5000}}, {2, {1, 3000}}};
  EXPECT_THAT([&] { tune(work); }, ThrowsMessage<OutOfMemory>(HasSubstr("3000 bytes, but 1000")));
  options.memory = MemoryLimit::bytes(3000);
  const TuneResult result = tune(work);
  EXPECT_EQ(result.recipe, tile(2));
  EXPECT_EQ(result.baseline_ms, 0);
}

TEST_F(Policy, WithoutRoomForScratchTheDefaultRuns) {
  work.on_before = [] { throw OutOfMemory("scratch", 5000, 1000); };
  EXPECT_THAT(stderr_of([&] { EXPECT_EQ(tune(work).source, Source::untuned); }), HasSubstr("5000 bytes"));
  EXPECT_TRUE(records(work).empty());
}

TEST_F(Policy, ThreadsThatWantOneKeyTuneItOnce) {
  std::atomic<int> sweeps{0};
  std::vector<std::future<TuneResult>> results(8);
  for (auto& result : results) {
    result = std::async(std::launch::async, [&] {
      Simulated own(work.costs);
      own.on_before = [&] { ++sweeps; };
      return tune(own);
    });
  }
  for (auto& result : results) EXPECT_EQ(result.get().recipe, tile(4));
  EXPECT_EQ(sweeps, 1);
}

TEST_F(Policy, AChildForkedDuringASweepCanTuneTheSameKey) {
  pid_t child = -1;
  work.on_before = [&] {
    child = fork();
    if (child != 0) return;
    alarm(10);
    Simulated own(work.costs);
    _exit(tune(own).recipe == tile(4) ? 0 : 1);
  };
  tune(work);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST_F(Policy, ItDoesNotWaitForAClaimThatALockKeptItFromReleasing) {
  detail::cache::StoreOptions impatient;
  impatient.path = *options.cache;
  impatient.lock_wait = detail::cache::Seconds(0.01);
  detail::cache::Store own(impatient);
  detail::cache::Claim claim = own.claim_device("a GPU", {});
  detail::cache::Connection writer = open_cache();
  writer.run_script("BEGIN IMMEDIATE");
  claim = {};
  EXPECT_TRUE(own.claim_device("a GPU", {}).held());
}

TEST_F(Policy, OtherKeysDoNotWaitButAreProvisional) {
  std::future<TuneResult> other;
  work.on_before = [&] {
    other = std::async(std::launch::async, [&] {
      Simulated own = member_of_family(1);
      return tune(own);
    });
    EXPECT_EQ(other.wait_for(std::chrono::seconds(15)), std::future_status::ready);
  };
  EXPECT_TRUE(tune(work).provisional);
  EXPECT_TRUE(other.get().provisional);
}

TEST_F(Policy, PartsAreTunedInsideTheWhole) {
  Simulated part = member_of_family(1);
  std::vector<TuneResult> parts;
  work.on_prepare = [&](std::int64_t) { parts.push_back(tune(part)); };
  EXPECT_FALSE(tune(work).provisional);
  EXPECT_EQ(parts.front().source, Source::tuned);
  EXPECT_FALSE(parts.front().provisional);
  EXPECT_EQ(parts.back().source, Source::cache);
}

TEST_F(Policy, ItWaitsForTheProcessThatHasTheKey) {
  Simulated twin(work.costs);
  tune(twin);
  const detail::cache::Record record = records(twin).at(0).record;
  edit("DELETE FROM sweeps");
  detail::forget_process_state();

  const detail::cache::Claim claim = store().claim_key(stored_key(work), {});
  auto result = std::async(std::launch::async, [&] { return tune(work); });
  EXPECT_EQ(result.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  store().save(record);
  EXPECT_EQ(result.get().source, Source::cache);
}

TEST_F(Policy, ALongWaitSaysWhomItIsFor) {
  const detail::cache::Claim claim = store().claim_key(stored_key(work), {});
  options.total_time_limit = 2.2;
  EXPECT_THAT(stderr_of([&] { tune(work); }),
              HasSubstr("waiting for process " + std::to_string(getpid()) + " on "));
}

TEST_F(Policy, ItWaitsForTheProcessThatIsTimingOnTheDevice) {
  detail::cache::Claim claim = store().claim_device(detail::identity_of(kHostDevice).instance, {});
  auto result = std::async(std::launch::async, [&] { return tune(work); });
  EXPECT_EQ(result.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  claim = {};
  EXPECT_FALSE(result.get().provisional);
}

}  // namespace
}  // namespace fftune::test

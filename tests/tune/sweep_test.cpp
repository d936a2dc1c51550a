#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>

#include "tune/rules.hpp"
#include "tune/simulation.hpp"
#include "tune/sweep.hpp"

namespace fftune::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Sweeps = TunerTest;

Trial measured(double ms, double spread_ms, std::size_t bytes = 0) {
  return {{}, Trial::Status::timed, ms, spread_ms, 9, bytes, ""};
}

std::map<std::int64_t, Simulated::Cost> ever_faster(int count, double first_ms) {
  std::map<std::int64_t, Simulated::Cost> costs;
  for (int width = 1; width <= count; ++width) costs[width] = {first_ms * std::pow(0.97, width - 1)};
  return costs;
}

TEST(Rules, OneOutlierMovesNeitherMedianNorSpread) {
  Trial trial;
  detail::summarize({10, 11, 9, 10, 500}, trial);
  EXPECT_EQ(trial.time_ms, 10);
  EXPECT_NEAR(trial.spread_ms, 1.48, 0.01);
  EXPECT_EQ(trial.samples, 5);
}

TEST(Rules, BeatingTakesMoreThanTheNoise) {
  EXPECT_TRUE(detail::beats(measured(9.7, 0.01), measured(10, 0.01)));
  EXPECT_FALSE(detail::beats(measured(9.7, 1), measured(10, 1)));
  EXPECT_FALSE(detail::beats(measured(9.95, 0), measured(10, 0)));
  EXPECT_TRUE(detail::is_settled(measured(9.95, 0), measured(10, 0)));
  EXPECT_FALSE(detail::is_settled(measured(9.7, 1), measured(10, 1)));
}

TEST(Rules, ATieNeverGivesAwayMuchSpeedForMemory) {
  const Trial fast = measured(10, 3, 100);
  const Trial near = measured(10.05, 3, 50);
  const Trial far = measured(11, 3, 0);
  const std::vector<const Trial*> trials{&fast, &near, &far};
  EXPECT_EQ(detail::choose(trials, nullptr), &near);
}

TEST(Rules, MicrosecondsOfJitterAreNoDrift) {
  EXPECT_FALSE(detail::has_drifted(std::vector{0.004, 0.006}));
  EXPECT_FALSE(detail::has_drifted(std::vector{1.0, 1.05}));
  EXPECT_TRUE(detail::has_drifted(std::vector{1.0, 1.5, 1.0}));
}

TEST_F(Sweeps, TheFastestWinsAndIsLeftPrepared) {
  Simulated work({{1, {10}}, {2, {7}}, {3, {5}}, {4, {9}}});
  const TuneResult result = tune(work);
  EXPECT_EQ(result.source, Source::tuned);
  EXPECT_EQ(result.recipe, tile(3));
  EXPECT_NEAR(result.time_ms, 5, 1e-6);
  EXPECT_NEAR(result.baseline_ms, 10, 1e-6);
  EXPECT_EQ(result.trials, 4);
  EXPECT_EQ(work.prepared, 3);
  EXPECT_FALSE(work.is_tuning);
  EXPECT_FALSE(result.provisional);
  EXPECT_LT(result.tune_seconds, 1) << "nothing was left to try";
  EXPECT_TRUE(records(work).at(0).record.complete);
}

TEST_F(Sweeps, AHopelessCandidateGetsOneSample) {
  Simulated work({{1, {10}}, {2, {30}}});
  EXPECT_EQ(trial_of(tune(work), 2).samples, 1);
  EXPECT_EQ(std::ranges::count(work.runs, 2), 2) << "a warm-up and the sample";
}

TEST_F(Sweeps, ASlowFirstRunIsNotHeldAgainstACandidate) {
  Simulated work({{1, {10}}, {2, {5}}});
  work.slowdown = [&] { return std::ranges::count(work.runs, work.prepared) == 1 ? 50.0 : 1.0; };
  EXPECT_EQ(tune(work).recipe, tile(2));
}

TEST_F(Sweeps, AFirstRunIsNeverATimingHoweverLong) {
  options.mode = Mode::retune;
  for (const double seconds : {1.9, 4.0, 30.0}) {
    Simulated work({{1, {10}}, {2, {5}}});
    work.on_apply = [&](std::int64_t) { work.clock.seconds += work.runs.size() == 1 ? seconds : 0; };
    options.time_limit = 6;
    EXPECT_NEAR(tune_anew(work).baseline_ms, 10, 1e-6) << seconds;
  }
}

TEST_F(Sweeps, AnInterruptAfterAFirstRunStoresNoTime) {
  Simulated work({{1, {10}}, {2, {5}}});
  std::atomic<bool> stop{false};
  options.interrupt = &stop;
  work.on_apply = [&](std::int64_t) { stop = true; };
  const TuneResult result = tune(work);
  EXPECT_TRUE(result.interrupted);
  EXPECT_EQ(result.source, Source::untuned);
  EXPECT_THAT(work.runs, ElementsAre(1));
  EXPECT_TRUE(records(work).empty());
}

TEST_F(Sweeps, ACandidateWhoseFirstRunUsesUpTheLimitIsLeftForALongerSearch) {
  Simulated work({{1, {10}}, {2, {5}}});
  work.on_apply = [&](std::int64_t width) {
    if (width == 2 && std::ranges::count(work.runs, 2) == 1) work.clock.seconds += 20;
  };
  EXPECT_EQ(tune(work).recipe, tile(1));
  EXPECT_EQ(std::ranges::count(work.runs, 2), 1);
  options.time_limit = 60;
  EXPECT_EQ(tune_anew(work).recipe, tile(2));
}

TEST_F(Sweeps, APauseOfTheProcessIsNoTiming) {
  options.mode = Mode::retune;
  for (const std::size_t paused_run : {2U, 3U}) {
    Simulated work({{1, {10}}, {2, {20}}});
    work.on_apply = [&](std::int64_t) { work.clock.seconds += work.runs.size() == paused_run ? 60 : 0; };
    EXPECT_NEAR(tune_anew(work).baseline_ms, 10, 1e-6);
  }
}

TEST_F(Sweeps, ShortRunsAreRepeatedAndScaledToTheWhole) {
  struct Part : Simulated {
    using Simulated::Simulated;
    double time_scale(const Recipe& /*recipe*/) const override { return 100; }
  } work({{1, {0.01}}, {2, {1}}});
  const TuneResult result = tune(work);
  EXPECT_NEAR(result.time_ms, 1, 1e-6);
  EXPECT_GE(std::ssize(work.runs), 20 * trial_of(result, 1).samples);
}

TEST_F(Sweeps, FinalsInterleaveAndOverturnALuckyScreening) {
  Simulated work({{1, {20}}, {2, {10.5}}, {3, {10}}});
  work.slowdown = [&] { return work.prepared == 2 && std::ranges::count(work.runs, 2) <= 4 ? 0.9 : 1.0; };
  EXPECT_EQ(tune(work).recipe, tile(3));
  std::vector<std::int64_t> visits;
  std::ranges::unique_copy(work.runs, std::back_inserter(visits));
  EXPECT_GE(std::ranges::count(visits, 2), 3);
}

TEST_F(Sweeps, NoiseMakesFinalsLongerAndWinnersStayWithinThreePercent) {
  Simulated quiet({{1, {2}}, {2, {1}}, {3, {1.02}}, {4, {1.06}}, {5, {1.09}}});
  options.mode = Mode::retune;
  const int quiet_samples = trial_of(tune(quiet), 2).samples;
  int most_samples = 0;
  for (unsigned seed = 0; seed < 5; ++seed) {
    Simulated noisy(quiet.costs);
    noisy.slowdown = [random = std::mt19937(seed)]() mutable {
      return std::normal_distribution(1.0, 0.03)(random);
    };
    const TuneResult result = tune_anew(noisy);
    EXPECT_LE(noisy.costs.at(result.recipe["tile"]).ms, 1.03);
    most_samples = std::max(most_samples, trial_of(result, 2).samples);
  }
  EXPECT_GT(most_samples, quiet_samples);
}

TEST_F(Sweeps, TheBaselineStaysUnlessClearlyBeatenAndIsStored) {
  Simulated work({{1, {10, 500}}, {2, {9.95, 0}}});
  EXPECT_EQ(tune(work).recipe, tile(1));
  EXPECT_EQ(tune_anew(work).source, Source::cache);
}

TEST_F(Sweeps, OtherTiesGoToLessMemory) {
  Simulated work({{1, {20}},
                  {2, {10, 500}},
                  {3, {10.01, 400}},
                  {4, {10.02, 400}},
                  {5, {10.03, 400}},
                  {6, {10.05, 100}}});
  EXPECT_EQ(tune(work).recipe, tile(6));
}

TEST_F(Sweeps, ACandidateThatCannotRunIsSkippedWithItsReason) {
  Simulated work({{1, {10}}, {2, {1}}, {3, {1}}, {4, {5}}});
  work.on_prepare = [](std::int64_t width) {
    if (width == 2) throw std::runtime_error("does not compile");
  };
  work.on_apply = [](std::int64_t width) {
    if (width == 3) throw DeviceError("too many registers");
  };
  const TuneResult result = tune(work);
  EXPECT_EQ(result.recipe, tile(4));
  EXPECT_EQ(trial_of(result, 2).reason, "does not compile");
  EXPECT_EQ(trial_of(result, 3).status, Trial::Status::failed);
  EXPECT_EQ(records(work).at(0).record.trials.size(), 4U);
}

TEST_F(Sweeps, AWrongResultNeverWins) {
  Simulated work({{1, {10}}, {2, {2}}, {3, {5}}});
  work.wrong = {2};
  TuneResult result;
  EXPECT_THAT(stderr_of([&] { result = tune(work); }), HasSubstr("bin 3 is off"));
  EXPECT_EQ(result.recipe, tile(3));
  EXPECT_EQ(trial_of(result, 2).status, Trial::Status::wrong);
  EXPECT_TRUE(work.verified.contains(3));
}

TEST_F(Sweeps, WhenNothingWorksTheErrorSaysWhy) {
  Simulated work({{1, {10}}, {2, {2}}});
  work.wrong = {1, 2};
  options.log = "off";
  EXPECT_THAT([&] { tune(work); }, ThrowsMessage<DeviceError>(HasSubstr("bin 3 is off")));
  EXPECT_TRUE(records(work).empty());
}

TEST_F(Sweeps, AStickyErrorLeavesNoWinnerAndBansTheCandidate) {
  Simulated work({{1, {10}}, {2, {1}}, {3, {5}}});
  work.on_apply = [](std::int64_t width) {
    if (width == 2) throw DeviceError("illegal address", true);
  };
  const auto is_sticky = testing::Property(&DeviceError::sticky, true);
  const auto names_it = testing::Property(&DeviceError::what, HasSubstr("tile=2"));
  EXPECT_THAT([&] { tune_anew(work); }, testing::Throws<DeviceError>(testing::AllOf(is_sticky, names_it)));
  EXPECT_FALSE(work.is_tuning);
  EXPECT_TRUE(records(work).empty());
  EXPECT_EQ(tune_anew(work).recipe, tile(3));
  EXPECT_THAT(work.tried(), ElementsAre(1, 3));
}

TEST_F(Sweeps, AFaultBehindAnOrdinaryErrorIsFound) {
  Simulated work({{1, {10}}, {2, {1}}});
  work.on_apply = [&](std::int64_t width) {
    if (width != 2) return;
    work.clock.on_settle = [] { throw DeviceError("illegal address", true); };
    throw DeviceError("CUFFT_EXEC_FAILED");
  };
  EXPECT_THAT([&] { tune(work); }, ThrowsMessage<DeviceError>(HasSubstr("illegal address")));
}

TEST_F(Sweeps, AnEarlierErrorIsNotBlamedOnACandidate) {
  Simulated work({{1, {10}}, {2, {5}}});
  work.clock.on_settle = [] { throw DeviceError("the program's own fault", true); };
  EXPECT_THROW(tune(work), DeviceError);
  EXPECT_TRUE(work.runs.empty());
  EXPECT_TRUE(store().faults(stored_key(work), "v1").empty());

  work.clock.on_settle = [pending = true]() mutable {
    if (std::exchange(pending, false)) throw DeviceError("the program's bad launch");
  };
  EXPECT_THAT(stderr_of([&] { EXPECT_EQ(tune(work).recipe, tile(2)); }), HasSubstr("bad launch"));
}

TEST_F(Sweeps, TheLimitCoversFinalsAndVerification) {
  Simulated work(ever_faster(100, 15));
  work.on_prepare = [&](std::int64_t) { work.clock.seconds += 0.1; };
  work.verify_seconds = 0.2;
  const TuneResult result = tune(work);
  EXPECT_LE(result.tune_seconds, 10);
  EXPECT_GT(result.tune_seconds, 7);
  EXPECT_EQ(result.recipe, tile(result.trials));
  EXPECT_GE(trial_of(result, result.trials).samples, 6);
  EXPECT_TRUE(work.verified.contains(result.trials));
}

TEST_F(Sweeps, OneOffCostsOfPreparingAreNotKeptBackForEveryRound) {
  Simulated work(ever_faster(100, 1));
  work.on_prepare = [&, built = std::set<std::int64_t>()](std::int64_t width) mutable {
    if (built.insert(width).second) work.clock.seconds += 0.25;
  };
  const TuneResult result = tune(work);
  EXPECT_GT(result.tune_seconds, 8.5);
  EXPECT_LE(result.tune_seconds, 10);
  EXPECT_GE(trial_of(result, result.trials).samples, 10);
}

TEST_F(Sweeps, ALongerSearchGoesOnFromTheStoredTrials) {
  Simulated work(ever_faster(60, 20));
  options.time_limit = 2;
  const TuneResult first = tune(work);
  ASSERT_GT(first.trials, 10);
  ASSERT_LT(first.trials, 60);
  EXPECT_EQ(tune_anew(work).trials, 0);

  options.time_limit = 10;
  EXPECT_EQ(tune_anew(work).recipe, tile(60));
  EXPECT_FALSE(work.tried().contains(5));
  EXPECT_EQ(records(work).at(0).record.trials.size(), 60U);

  options.time_limit = 100;
  EXPECT_EQ(tune_anew(work).source, Source::cache) << "the search was complete";
}

TEST_F(Sweeps, AnUnmeasuredDefaultIsNeverStored) {
  Simulated work({{1, {10}}, {2, {5}}});
  options.time_limit = 0;
  EXPECT_EQ(tune(work).source, Source::untuned);
  EXPECT_TRUE(work.runs.empty());
  EXPECT_TRUE(records(work).empty());
}

TEST_F(Sweeps, AnInterruptKeepsTheTrialsAndTheNextRunGoesOn) {
  Simulated work(ever_faster(20, 10));
  std::atomic<bool> stop{false};
  std::vector<Progress> reports;
  options.interrupt = &stop;
  options.progress = [&](const Progress& progress) {
    reports.push_back(progress);
    if (progress.trials == 8) stop = true;
  };
  const TuneResult result = tune(work);
  EXPECT_TRUE(result.interrupted);
  EXPECT_EQ(result.trials, 8);
  EXPECT_TRUE(work.verified.contains(result.recipe["tile"]));
  ASSERT_EQ(reports.size(), 9U);
  EXPECT_EQ(reports[2].best.recipe, tile(3));
  EXPECT_FALSE(reports[7].finished);
  EXPECT_TRUE(reports[8].finished);

  options.interrupt = nullptr;
  EXPECT_EQ(tune_anew(work).recipe, tile(20));
  EXPECT_FALSE(work.tried().contains(2));
}

TEST_F(Sweeps, DriftMakesTheWinnerProvisional) {
  Simulated work({{1, {10}}, {2, {5}}});
  work.slowdown = [&] { return work.runs.size() > 8 ? 2.0 : 1.0; };
  EXPECT_TRUE(tune(work).provisional);
  const TuneResult later = tune_anew(work);
  EXPECT_TRUE(later.provisional);
  EXPECT_EQ(later.trials, 0);
}

TEST_F(Sweeps, ABusySpellInTheMiddleIsNoticed) {
  Simulated work(ever_faster(100, 15));
  work.on_prepare = [&](std::int64_t) { work.clock.seconds += 0.05; };
  work.slowdown = [&] { return work.clock.seconds > 2 && work.clock.seconds < 4 ? 2.0 : 1.0; };
  EXPECT_TRUE(tune(work).provisional);
}

TEST_F(Sweeps, AProvisionalWinnerNeverDisplacesAQuietOne) {
  Simulated work({{1, {10}}, {2, {5}}, {3, {7}}});
  tune(work);
  options.mode = Mode::retune;
  work.costs[3].ms = 1;
  work.slowdown = [&] { return work.runs.size() > 12 ? 2.0 : 1.0; };
  EXPECT_EQ(tune_anew(work).recipe, tile(2));
  EXPECT_TRUE(work.verified.contains(3));
  options.mode = Mode::tune;
  EXPECT_EQ(tune_anew(work).recipe, tile(2));
}

/// Each candidate compiles in the background, and only refine() knows of the next two widths.
class Compiled : public Simulated {
 public:
  Compiled() : Simulated(ever_faster(60, 10)) {}

  Space space() const override { return Space().list(tile(1)).list(tile(2)).list(tile(3)).list(tile(4)); }
  bool accepts(const Recipe& /*recipe*/) const override { return true; }
  std::vector<Recipe> refine(const std::vector<Timing>& timings) const override {
    EXPECT_TRUE(std::ranges::is_sorted(timings, {}, &Timing::time_ms));
    const std::int64_t best = timings.front().recipe["tile"];
    return {tile(best), tile(std::min(best + 1, last)), tile(std::min(best + 2, last))};
  }
  void prefetch(const std::vector<Recipe>& recipes) override {
    for (const Recipe& recipe : recipes)
      ready_at.emplace(recipe["tile"], clock.seconds + compile_seconds(recipe["tile"]));
  }
  bool is_ready(const Recipe& recipe) const override { return clock.seconds >= ready_at.at(recipe["tile"]); }
  void prepare(const Recipe& recipe) override {
    EXPECT_TRUE(recipe == tile(1) || is_ready(recipe)) << "it would wait for " << recipe.text();
    Simulated::prepare(recipe);
  }

  std::int64_t last = 60;
  std::function<double(std::int64_t)> compile_seconds = [](std::int64_t) { return 1.5; };
  std::map<std::int64_t, double> ready_at;
};

TEST_F(Sweeps, ASlowCompileHoldsUpNoRound) {
  Compiled work;
  work.compile_seconds = [](std::int64_t width) { return width == 2 ? 60.0 : 1.5; };
  const TuneResult result = tune(work);
  EXPECT_GE(result.recipe["tile"], 12) << "five rounds fit the limit";
  EXPECT_FALSE(work.tried().contains(2));
  EXPECT_LE(result.tune_seconds, 10);
  EXPECT_FALSE(records(work).at(0).record.complete);
}

TEST_F(Sweeps, RefiningEndsWhenItGivesNothingNew) {
  Compiled work;
  work.last = 6;
  const TuneResult result = tune(work);
  EXPECT_EQ(result.recipe, tile(6));
  EXPECT_EQ(result.trials, 6);
  EXPECT_LT(result.tune_seconds, 4);
}

/// A product of parameters, with a formula for the time.
class Landscape : public Tunable {
 public:
  Landscape(Space space, std::function<double(const Recipe&)> ms)
      : space_(std::move(space)), ms_(std::move(ms)) {}

  Key key() const override { return {"landscape"}; }
  Space space() const override { return space_; }
  void apply(const Recipe& recipe, cudaStream_t /*stream*/) override { clock.seconds += 1e-3 * ms_(recipe); }

  FakeInstruments clock;

 private:
  Space space_;
  std::function<double(const Recipe&)> ms_;
};

TEST_F(Sweeps, ASmallProductIsSweptWholeWithinItsConstraints) {
  const auto is_small = [](const Recipe& recipe) { return recipe["x"] * recipe["y"] <= 16; };
  Landscape grid(Space().add("x", steps(1, 8)).add("y", doublings(1, 8)).require(is_small),
                 [](const Recipe& recipe) { return recipe["x"] == 7 && recipe["y"] == 2 ? 1 : 2; });
  const TuneResult result = detail::tune_with(grid, options, nullptr, grid.clock);
  EXPECT_EQ(result.trials, 22);
  EXPECT_EQ(result.recipe.text(), "x=7 y=2");
}

TEST(SpaceSearch, FindsTheValleyAmongTenMillionInAHundredTrials) {
  Space space;
  for (const char* name : {"a", "b", "c", "d", "e", "f", "g"}) space.add(name, steps(1, 10));
  space.require([](const Recipe& recipe) { return recipe["a"] + recipe["b"] <= 14; });
  Landscape valley(space, [](const Recipe& recipe) {
    if (recipe["c"] == 10) throw DeviceError("cannot launch");
    const auto off = [&](const char* name, int best) {
      return std::abs(static_cast<double>(recipe[name] - best));
    };
    return 1 + off("a", 7) + off("b", 3) + off("c", 9) + off("d", 2) + off("e", 5) / 2;
  });
  detail::SweepTerms terms;
  terms.max_trials = 100;
  terms.time_limit = 1000;
  const detail::SweepOutcome outcome = detail::sweep(valley, space, terms, valley.clock);
  EXPECT_LE(outcome.winners.at(0).time_ms, 1.51)
      << "a hundred random trials do that once in three hundred times";
  for (const Trial& trial : outcome.candidates) EXPECT_TRUE(space.contains(trial.recipe));
}

TEST(SpaceSearch, ALargeFlatSpaceIsGivenUp) {
  const Space space = Space().add("x", steps(1, 40)).add("y", steps(1, 40));
  Landscape plain(space, [](const Recipe&) { return 1; });
  detail::SweepTerms terms;
  for (int i = 0; i < 195; ++i) {
    terms.known.push_back(measured(1, 0));
    terms.known.back().recipe.set("x", 2 + i / 40).set("y", 1 + i % 40);
  }
  const detail::SweepOutcome outcome = detail::sweep(plain, space, terms, plain.clock);
  EXPECT_TRUE(outcome.complete);
  EXPECT_EQ(outcome.trials, 6) << "the first, then 200 without a gain, earlier sweeps included";
}

TEST_F(Sweeps, UpdatedBuffersAreRestoredBeforeEachRunAndAfterAnError) {
  struct Counting : Simulated {
    using Simulated::Simulated;
    std::vector<Region> updated_buffers() const override { return {{&counter, sizeof counter}}; }
    mutable int counter = 7;
  } work({{1, {0.01}}, {2, {0.005}}});
  work.on_apply = [&](std::int64_t) { EXPECT_EQ(++work.counter, 8); };
  options.progress = [](const Progress& progress) {
    if (!progress.finished) throw std::logic_error("from the callback");
  };
  EXPECT_THROW(tune(work), std::logic_error);
  EXPECT_EQ(work.counter, 7);

  options.progress = nullptr;
  options.memory = MemoryLimit::bytes(2);
  EXPECT_THAT(stderr_of([&] { EXPECT_EQ(tune(work).source, Source::untuned); }), HasSubstr("no room"));

  options.memory = MemoryLimit::bytes(4);
  EXPECT_EQ(tune(work).recipe, tile(2));
  EXPECT_EQ(work.counter, 7);
}

}  // namespace
}  // namespace fftune::test

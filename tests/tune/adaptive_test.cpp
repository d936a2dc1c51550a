// The policy of the mode `adaptive`, on a clock that moves only when work is done.
#include <sys/resource.h>
#include <sys/wait.h>

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "device/identity.hpp"
#include "device/jit_work.hpp"
#include "device/memory_gate.hpp"
#include "runtime/adaptive/improver.hpp"
#include "runtime/adaptive/worker.hpp"
#include "runtime/journal.hpp"
#include "simulation.hpp"

namespace fftune::test {
namespace {

using detail::Pace;

/// What outlives a search. Recipes are `tile=N`, and all but the baseline, `tile=1`, must be compiled.
struct World final : detail::Instruments {
  double time_ms(const std::function<void()>& work) override {
    const double start = seconds;
    work();
    return 1e3 * (seconds - start);
  }
  double now() override { return seconds; }
  void sleep(double more) override { seconds += more; }

  /// For each step that could wait for a device.
  void touch() const {
    if (prepares_on_worker) return;
    EXPECT_FALSE(detail::BackgroundWork::uses_spare_cores()) << "on the worker";
    EXPECT_TRUE(is_known_idle);
  }

  std::atomic<double> seconds = 0;
  double in_calls = 0;  ///< the program's own time, in which nothing compiles
  Options options;
  std::map<std::int64_t, double> ms{{1, 1.0}};
  std::set<std::int64_t> wrong;
  double compile_seconds = 0.5;
  bool becomes_idle = true;
  bool is_behind = false;  ///< so that no trial ends in the call that enqueued it
  bool has_room = true;
  bool prepares_on_worker = false;
  bool has_backlog = false;
  std::optional<Recipe> guess;
  std::atomic<bool> has_space = true;
  detail::Account account{[this] { return now() + in_calls; }};
  std::function<void(std::int64_t)> on_take_over = [](std::int64_t) {};

  std::int64_t in_force = 1;
  bool is_known_idle = false;
  std::atomic<bool> has_arrays = false;
  std::function<void(std::int64_t)> on_read = [](std::int64_t) {};
  int searches = 0;
  std::vector<std::int64_t> takeovers;
  std::set<std::int64_t> verified;
  std::set<std::int64_t> timed;
  std::map<std::int64_t, int> prepares;
  std::atomic<std::size_t> compiling = 0;
};

class CompiledTiles : public Tunable {
 public:
  explicit CompiledTiles(World& its_world) : world(its_world) {}

  Key key() const override { return {name, "v1"}; }
  Space space() const override {
    EXPECT_TRUE(world.has_space);
    Space all;
    for (const auto& [width, ms] : world.ms) all.list(tile(width));
    return all;
  }
  std::optional<Recipe> baseline() const override { return tile(1); }
  bool accepts(const Recipe& recipe) const override { return world.ms.contains(recipe["tile"]); }
  std::optional<Recipe> first_guess(const std::vector<Recipe>& /*seeds*/, std::size_t /*others*/) override {
    return world.guess;
  }

  void prefetch(const std::vector<Recipe>& recipes) override {
    world.compiling = recipes.size();
    // One compiler, so that nothing depends on the number of cores.
    for (const Recipe& recipe : recipes) {
      if (ready_at_.contains(recipe["tile"])) continue;
      ready_at_[recipe["tile"]] = busy_until_ = std::max(busy_until_, world.now()) + world.compile_seconds;
    }
  }
  bool is_ready(const Recipe& recipe) const override {
    const auto found = ready_at_.find(recipe["tile"]);
    return recipe["tile"] == 1 || (found != ready_at_.end() && found->second <= world.now());
  }

  void before_tuning() override {
    world.touch();
    if (!world.has_room) throw OutOfMemory("the arrays", 2, 1);
    world.has_arrays = true;
    world.seconds += 0.001;
  }
  void after_tuning() noexcept override {
    world.has_arrays = false;
    prepared_ = 0;
  }
  void prepare(const Recipe& recipe) override {
    world.touch();
    ++world.prepares[prepared_ = recipe["tile"]];
  }
  void apply(const Recipe& recipe, cudaStream_t /*stream*/) override {
    world.touch();
    EXPECT_TRUE(world.has_arrays && prepared_ == recipe["tile"]);
    world.timed.insert(prepared_);
    world.seconds += 1e-3 * world.ms.at(recipe["tile"]);
  }
  std::optional<std::string> verify(const Recipe& recipe, cudaStream_t stream) override {
    apply(recipe, stream);
    world.verified.insert(prepared_);
    return world.wrong.contains(prepared_) ? std::optional<std::string>("bin 3 is off") : std::nullopt;
  }

  World& world;
  std::string name = "adaptive";

 protected:
  std::int64_t prepared_ = 0;

 private:
  std::map<std::int64_t, double> ready_at_;
  double busy_until_ = 0;
};

class ImprovableTiles final : public CompiledTiles, public detail::Improvable {
 public:
  using CompiledTiles::CompiledTiles;

  Tunable& tunable() override { return *this; }
  detail::Instruments& instruments() override { return world; }
  Options options() override { return world.options; }
  bool needs_turn(detail::TrialStep::Kind kind) const override {
    return !world.prepares_on_worker || kind == detail::TrialStep::Kind::sample;
  }
  bool has_space() override { return world.has_space; }
  bool has_backlog(cudaStream_t /*caller*/) const override { return world.has_backlog; }
  bool is_idle(cudaStream_t /*caller*/, double /*seconds*/) override {
    EXPECT_FALSE(is_in_flight_);
    return world.is_known_idle = world.becomes_idle;
  }
  void enqueue(cudaStream_t caller, const std::function<void()>& work) override {
    Improvable::enqueue(caller, work);
    world.is_known_idle = false;
    is_in_flight_ = world.is_behind;
  }
  std::optional<double> read_ms(double seconds) override {
    if (std::exchange(is_in_flight_, false)) return std::nullopt;
    world.on_read(prepared_);
    return Improvable::read_ms(seconds);
  }
  void take_over(const TuneResult& choice) override {
    world.touch();
    const std::int64_t width = choice.recipe["tile"];
    if (width == world.in_force) return;
    world.on_take_over(width);
    world.takeovers.push_back(world.in_force = width);
  }

 private:
  bool is_in_flight_ = false;
};

class Adaptive : public TunerTest {
 protected:
  void SetUp() override {
    TunerTest::SetUp();
    options.mode = Mode::adaptive;
    world.options = options;
  }

  /// Each is a little faster than the last, so that the search has much to do.
  void add_candidates(std::int64_t count, double step_ms = 0.001) {
    for (std::int64_t width = 2; width <= count + 1; ++width)
      world.ms[width] = 0.9 - step_ms * static_cast<double>(width);
  }

  void start_process() {
    improver.reset();
    detail::forget_process_state();
    world.timed.clear();
    CompiledTiles plain(world);
    world.in_force = look_up(plain, options).recipe["tile"];
    use = {0, 1e-3 * world.ms.at(world.in_force)};
    goes_on = true;
    const auto make = [this] {
      ++world.searches;
      return std::make_unique<ImprovableTiles>(world);
    };
    improver.emplace(make, tile(world.in_force), nullptr, world.account);
  }

  /// The search is given the time to reach its next step, so that no result depends on the scheduler.
  void call() {
    ++use.calls;
    world.in_calls += 1e-3 * world.ms.at(world.in_force);
    world.is_known_idle = false;
    goes_on = improver->review(use, nullptr);
    while (!improver->is_waiting()) std::this_thread::yield();
  }

  void call_until(const std::function<bool()>& is_done) {
    if (!improver) start_process();
    constexpr std::uint64_t kFarTooMany = 1000000;
    while (goes_on && !is_done()) {
      call();
      ASSERT_LT(use.calls, kFarTooMany);
    }
  }
  void use_for(double seconds) {
    call_until([&] { return use.seconds() >= seconds; });
  }
  void use_to_the_end() {
    call_until([] { return false; });
  }

  std::string reason_to_sweep() {
    detail::forget_process_state();
    CompiledTiles plain(world);
    return detail::reason_to_sweep(plain, options);
  }

  World world;
  detail::Usage use;
  bool goes_on = true;
  std::optional<detail::Improver> improver;
};

TEST_F(Adaptive, ACancelledSearchGivesItsArraysBackAndEnds) {
  add_candidates(20);
  call_until([&] { return world.has_arrays.load(); });
  const std::set<std::int64_t> timed = world.timed;
  improver->cancel();
  use_to_the_end();
  EXPECT_FALSE(world.has_arrays);
  EXPECT_EQ(world.timed, timed);

  start_process();
  improver->cancel();
  call();
  EXPECT_FALSE(goes_on);
  EXPECT_EQ(world.searches, 1);
}

TEST(Pace, AFewCallsEarnNoTurnHoweverLongTheyAre) {
  EXPECT_FALSE(Pace().allows({Pace::kFewestCalls - 1, 100}));
  EXPECT_TRUE(Pace().allows({Pace::kFewestCalls, 100}));
  EXPECT_FALSE(Pace().allows({1000000, 0}));
}

TEST(Pace, AnOverrunIsRepaidAndTurnsComeInRuns) {
  Pace pace;
  EXPECT_TRUE(pace.allows({2000, 0.001}));
  pace.spend(1);
  EXPECT_FALSE(pace.allows({33000, 0.001}));
  EXPECT_FALSE(pace.allows({34000, 0.001}));
  EXPECT_TRUE(pace.allows({36000, 0.001}));
  pace.spend(0.039);
  EXPECT_TRUE(pace.allows({36000, 0.001}));
  pace.spend(0.002);
  EXPECT_FALSE(pace.allows({36000, 0.001}));
}

TEST(Pace, WhatIsNearTheFloorEarnsLittle) {
  EXPECT_FALSE(Pace().allows({5000, 0.001}, {.headroom = 0.02}));
  EXPECT_TRUE(Pace().allows({5000, 0.001}, {.headroom = 0.2}));
}

TEST(Pace, OnceNothingIsPromisingOnlySavingsPayForMuch) {
  for (const double saving : {0.0, 0.25}) {
    Pace pace;
    EXPECT_TRUE(pace.allows({1000, 0.001}));
    pace.spend(0.1);
    pace.end_run();
    EXPECT_EQ(pace.allows({1200, 0.001}, {.saving = saving, .is_promising = false}), saving > 0);
  }
}

TEST(Pace, SavingsPayForLittleOnceTheWinnerIsNearTheFloor) {
  EXPECT_FALSE(Pace().allows({500, 0.001}, {.headroom = 0.51, .saving = 0.5, .is_promising = false}));
  EXPECT_TRUE(Pace().allows({500, 0.001}, {.headroom = 0.7, .saving = 0.5, .is_promising = false}));
}

TEST(Pace, WhatBriefCallsSavePaysForNothing) {
  const detail::Prospect halved{.saving = 0.5, .is_promising = false};
  EXPECT_TRUE(Pace().allows({5000, 100e-6}, halved));
  EXPECT_FALSE(Pace().allows({50000, 10e-6}, halved));
}

TEST(Pace, APlanThatOnlyStandsByHasSavedNothing) {
  const detail::Prospect halved{.saving = 0.5, .is_promising = false};
  EXPECT_TRUE(Pace().allows({500, 0.001, 0}, halved));
  EXPECT_FALSE(Pace().allows({500, 0.001, 500}, halved));
}

TEST(Account, ABegunCandidateGoesFirstThenASearchWithoutAGain) {
  using Need = detail::Account::Need;
  double now = 1;
  detail::Account account([&] { return now; });
  const std::array<int, 3> searches{};
  const auto pass = [&](double seconds) {
    now += seconds;
    account.earn(false, 0);
  };
  pass(0);
  account.spend(0.002);
  EXPECT_FALSE(account.admits(&searches[0], Need::refining));
  EXPECT_FALSE(account.admits(&searches[1], Need::first_gain));
  pass(0.05);
  EXPECT_FALSE(account.admits(&searches[0], Need::refining));
  EXPECT_TRUE(account.admits(&searches[1], Need::first_gain));
  account.spend(0.002);
  EXPECT_FALSE(account.admits(&searches[2], Need::begun_candidate));
  pass(0.05);
  EXPECT_FALSE(account.admits(&searches[1], Need::first_gain));
  pass(0.1);
  EXPECT_TRUE(account.admits(&searches[0], Need::refining)) << "the other plan is no longer called";
}

TEST_F(Adaptive, TheGuessTakesOverBeforeTheOthersAreRanked) {
  world.ms = {{1, 1}, {2, 0.5}, {3, 0.3}, {4, 0.2}};
  world.guess = tile(3);
  world.has_space = false;
  world.compile_seconds = 0;
  world.on_take_over = [&](std::int64_t) { world.has_space = true; };
  call_until([&] { return world.in_force != 1; });
  EXPECT_THAT(world.timed, testing::ElementsAre(1, 3));
  EXPECT_EQ(world.prepares[3], 1) << "it is still loaded for its check";
  EXPECT_LT(use.calls, 100U);
  use_to_the_end();
  EXPECT_EQ(world.in_force, 4);
  EXPECT_EQ(reason_to_sweep(), "");
}

TEST_F(Adaptive, TheSearchGoesOnIfTheGuessLosesOrIsWrong) {
  world.ms = {{1, 1}, {2, 0.5}, {3, 1.3}};
  world.guess = tile(3);
  use_to_the_end();
  EXPECT_EQ(world.in_force, 2);

  options.cache = world.options.cache = folder / "other.db";
  world.ms[3] = 0.1;
  world.wrong = {3};
  start_process();
  EXPECT_THAT(stderr_of([&] { use_to_the_end(); }), testing::HasSubstr("bin 3 is off"));
  EXPECT_THAT(world.takeovers, testing::ElementsAre(2, 2));
}

TEST_F(Adaptive, AMuchFasterRecipeTakesOverAlthoughTheDeviceWasBusy) {
  world.ms = {{1, 1}, {2, 0.5}, {3, 0.7}, {4, 0.6}, {5, 0.1}};
  world.guess = tile(2);
  world.compile_seconds = 0.15;
  options.time_limit = world.options.time_limit = 1.4;
  world.on_read = [&](std::int64_t width) {
    if (width == 3) world.ms[1] = 2;
  };
  world.on_take_over = [&](std::int64_t width) {
    if (width != 5) return;
    EXPECT_EQ(records(CompiledTiles(world)).at(0).record.winners.at(0).recipe, "tile=2");
  };
  use_to_the_end();
  EXPECT_THAT(world.takeovers, testing::ElementsAre(2, 5));
}

TEST_F(Adaptive, AfterATakeoverTheProgramKeepsItsGain) {
  for (std::int64_t width = 2; width < 300; ++width) world.ms[width] = 0.25;
  world.compile_seconds = 0;
  call_until([&] { return world.in_force != 1; });
  for (int window = 0; window < 20; ++window) {
    const double start = world.account.now();
    const double spent = improver->seconds_spent();
    call_until([&] { return world.account.now() > start + 0.1; });
    EXPECT_THAT(improver->seconds_spent() - spent, testing::AllOf(testing::Gt(0.005), testing::Lt(0.018)));
  }
}

TEST_F(Adaptive, SixSearchesTogetherSoonCostLittleInEveryStretchOfTime) {
  for (std::int64_t width = 2; width < 300; ++width) world.ms[width] = 1.1;
  std::list<World> worlds;
  std::list<detail::Improver> improvers;
  for (int plan = 0; plan < 6; ++plan) {
    World& own = worlds.emplace_back();
    own.options = options;
    own.ms = world.ms;
    own.compile_seconds = 0;
    const auto make = [&own, plan] {
      auto work = std::make_unique<ImprovableTiles>(own);
      work->name = "plan " + std::to_string(plan);
      return work;
    };
    improvers.emplace_back(make, tile(1), nullptr, world.account);
  }
  std::vector<double> ends;  // of steps, which take 10 ms without searches
  std::vector<double> spent_at_five;
  for (std::uint64_t calls = 1; world.now() < 25; ++calls) {
    auto own = worlds.begin();
    for (detail::Improver& one : improvers) {
      own->seconds = world.seconds += 0.001;
      one.review({calls, 0.001}, nullptr);
      while (!one.is_waiting()) std::this_thread::yield();
      world.seconds = (own++)->now();
      if (world.now() > 5 && spent_at_five.size() < 6 &&
          (!spent_at_five.empty() || &one == &improvers.front()))
        spent_at_five.push_back(one.seconds_spent());
    }
    if ((world.seconds += 0.004) > 5) ends.push_back(world.now());
  }
  for (std::size_t step = 30; step < ends.size(); ++step) ASSERT_LT(ends[step] - ends[step - 30], 1.05 * 0.3);
  auto before = spent_at_five.begin();
  for (const detail::Improver& one : improvers)
    EXPECT_GT(one.seconds_spent(), *before++ + 0.02) << "none starves";
}

TEST_F(Adaptive, OneBurstOfCallsIsEnoughForTheFirstGain) {
  world.ms = {{1, 1}, {2, 0.5}, {3, 0.3}};
  world.guess = tile(3);
  world.compile_seconds = 0;
  world.has_backlog = true;
  start_process();
  // No time passes between these calls, so only their own waiting lets the worker keep up.
  for (use.calls = 1000; use.calls < 1020 && world.in_force == 1; ++use.calls) improver->review(use, nullptr);
  EXPECT_EQ(world.in_force, 3);
}

TEST_F(Adaptive, NearBatchesAddUpTheirUseForOneSearch) {
  add_candidates(1, 0.1);
  world.compile_seconds = 0;
  const auto near = std::make_shared<detail::Slot>();
  const auto make = [this] {
    ++world.searches;
    return std::make_unique<ImprovableTiles>(world);
  };
  std::list<detail::Improver> improvers;
  for (int batch = 0; batch < 200; ++batch) improvers.emplace_back(make, tile(1), near, world.account);
  // As in BriefUseStartsNothing, none would search alone.
  for (std::uint64_t calls = 1; calls <= 50; ++calls) {
    for (detail::Improver& one : improvers) {
      world.seconds += 0.0001;
      one.review({calls, 0.001}, nullptr);
      while (!one.is_waiting()) std::this_thread::yield();
    }
  }
  EXPECT_EQ(std::tuple(world.searches, world.in_force), std::tuple(1, 2));
}

TEST_F(Adaptive, AMissStartsOnTheDefaultAndIsWrittenLater) {
  Simulated work({{1, {2}}, {2, {1}}});
  detail::WithoutSweeps at_once;
  EXPECT_EQ(at_once.tune(work, options, nullptr).source, Source::untuned);
  EXPECT_EQ(std::tuple(work.prepared, work.runs.size()), std::tuple(1, 0));
  EXPECT_TRUE(at_once.could_improve("simulated"));
  detail::process_journal().flush();
  EXPECT_TRUE(std::filesystem::exists(*options.cache));

  EXPECT_EQ(tune(work).recipe, tile(2)) << "tune() has no later in which to search";
  detail::WithoutSweeps later;
  EXPECT_EQ(later.tune(work, options, nullptr).source, Source::cache);
  EXPECT_FALSE(later.could_improve("simulated"));
}

TEST_F(Adaptive, ASearchGetsWhatThePlanLeavesOfTheBudgetAndOfFreeMemory) {
  EXPECT_EQ(detail::search_budget(options, 400), 600U);
  EXPECT_EQ(detail::search_budget(options, 4000), 0U);
  options.memory = MemoryLimit::percent(100);
  EXPECT_LT(detail::search_budget(options, 0), detail::free_memory(kHostDevice).value() / 3);
  const std::size_t all = detail::identity_of(kHostDevice).memory_bytes;
  EXPECT_EQ(detail::spare_memory(kHostDevice, all), all / 4);
  EXPECT_EQ(detail::spare_memory(kHostDevice, all / 5), all / 5 / 4) << "JAX leaves under a quarter";
  EXPECT_EQ(detail::spare_memory(kHostDevice, all / 16), all / 256) << "memory is short";
}

TEST_F(Adaptive, BriefUseStartsNothing) {
  add_candidates(3);
  use_for(0.05);
  EXPECT_EQ(world.searches, 0);
}

TEST_F(Adaptive, EachGainIsVerifiedAndTakesOverBeforeTheSearchEnds) {
  world.ms = {{1, 1}, {2, 0.6}, {3, 0.1}, {4, 0.7}, {5, 0.4}, {6, 0.5}};
  world.wrong = {3};
  world.on_take_over = [&](std::int64_t width) {
    EXPECT_TRUE(world.verified.contains(width));
    EXPECT_FALSE(world.timed.contains(6));
  };
  EXPECT_THAT(stderr_of([&] { use_to_the_end(); }), testing::HasSubstr("bin 3 is off"));
  EXPECT_THAT(world.takeovers, testing::ElementsAre(2, 5));
  EXPECT_EQ(reason_to_sweep(), "");
}

TEST_F(Adaptive, TheDefaultStaysUnlessItIsBeaten) {
  world.ms = {{1, 1}, {2, 0.999}, {3, 2}};
  use_to_the_end();
  EXPECT_THAT(world.takeovers, testing::IsEmpty());
  EXPECT_EQ(reason_to_sweep(), "");
}

TEST_F(Adaptive, TheSearchGoesOnlyAsDeepAsUsePaysFor) {
  add_candidates(300);
  world.compile_seconds = 0.02;
  constexpr double kLeastPerCandidate = 4 * 0.5e-3;
  std::size_t timed = 0;
  for (const double seconds : {0.2, 1.0, 2.0, 3.0}) {
    use_for(seconds);
    const double saving = 1 - world.ms.at(world.in_force);
    const double most = Pace::kEarlyShare * std::min(seconds, Pace::kEarlyUse) +
                        (Pace::kLastingShare + Pace::kShareOfSavings * saving) * seconds;
    EXPECT_LE(static_cast<double>(world.timed.size()) * kLeastPerCandidate, most);
    EXPECT_LE(improver->seconds_spent(), most);
    EXPECT_GT(improver->seconds_spent(), Pace::kLastingShare * seconds);
    EXPECT_GT(world.timed.size(), std::exchange(timed, world.timed.size()));
  }
  EXPECT_LT(timed, 150U);
  EXPECT_LE(world.compiling, std::thread::hardware_concurrency() / 2 + 1);
}

TEST_F(Adaptive, ASearchThatFindsNothingCostsLittle) {
  for (std::int64_t width = 2; width < 300; ++width) world.ms[width] = 1.1;
  world.compile_seconds = 0.02;
  use_for(10);
  // The first ten, and what 0.15 s buys at four runs each.
  EXPECT_THAT(world.timed.size(), testing::AllOf(testing::Ge(10U), testing::Le(10U + 35)));
}

TEST_F(Adaptive, WhatTheWorkerPreparesAndVerifiesIsPacedToo) {
  for (std::int64_t width = 2; width < 300; ++width) world.ms[width] = 1.1;
  world.ms[3] = 0.98;
  world.compile_seconds = 0.02;
  world.prepares_on_worker = true;
  use_for(10);
  EXPECT_EQ(world.in_force, 3);
  EXPECT_THAT(world.timed.size(), testing::AllOf(testing::Ge(10U), testing::Le(70U)));
}

TEST_F(Adaptive, ALaterProcessGoesOnFromTheStoredTrials) {
  add_candidates(40, -0.002);
  world.ms[41] = 0.5;
  world.compile_seconds = 0.02;
  call_until([&] { return world.timed.contains(35); });
  EXPECT_NE(reason_to_sweep(), "");
  start_process();
  EXPECT_EQ(world.in_force, 2);
  use_to_the_end();
  EXPECT_EQ(world.in_force, 41);
  EXPECT_FALSE(world.timed.contains(15));
}

TEST_F(Adaptive, ShortProcessesTogetherFindALateWinner) {
  for (std::int64_t width = 2; width < 100; ++width) world.ms[width] = 1.1;
  world.ms[20] = 0.95;
  world.ms[40] = 0.5;
  world.compile_seconds = 0.02;
  for (int process = 0; process < 10; ++process) {
    start_process();
    use_for(1);
  }
  EXPECT_THAT(world.takeovers, testing::ElementsAre(20, 40));
}

TEST_F(Adaptive, ASearchThatIsDroppedBlamesNoCandidate) {
  add_candidates(10, 0.05);
  call_until([&] { return world.takeovers.size() == 2; });
  call_until([&] { return world.timed.size() >= 4; });
  improver.reset();
  EXPECT_EQ(world.compiling, 0U);
  const auto stored = records(CompiledTiles(world));
  for (const auto& trial : stored.at(0).record.trials) EXPECT_GT(trial.time_ms, 0);
}

TEST_F(Adaptive, AStarvedCompilerDoesNotUseUpTheTimeLimit) {
  add_candidates(5, 0.1);
  world.compile_seconds = 12;
  use_to_the_end();
  EXPECT_EQ(world.in_force, 6);
}

TEST_F(Adaptive, TheTimeLimitsBoundTheSearch) {
  add_candidates(300);
  world.compile_seconds = 0.1;
  options.time_limit = world.options.time_limit = 2;
  use_to_the_end();
  EXPECT_LT(world.timed.size(), 50U);
  EXPECT_EQ(reason_to_sweep(), "");

  world.options.time_limit = 100;
  world.options.total_time_limit = 0;
  start_process();
  use_to_the_end();
  EXPECT_THAT(world.timed, testing::IsEmpty());
}

TEST_F(Adaptive, NothingIsDoneUnlessTheDeviceIsIdle) {
  add_candidates(3, 0.1);
  world.becomes_idle = false;
  use_for(2);
  EXPECT_THAT(world.timed, testing::IsEmpty());
  EXPECT_FALSE(world.has_arrays);
  world.becomes_idle = true;
  use_to_the_end();
  EXPECT_EQ(world.in_force, 4);
}

TEST_F(Adaptive, AWinnerThatFindsTheDeviceBusyWaitsForALaterProcess) {
  add_candidates(1, 0.1);
  call_until([&] { return !records(CompiledTiles(world)).empty(); });
  world.becomes_idle = false;
  use_for(3);
  EXPECT_TRUE(goes_on);
  EXPECT_THAT(world.takeovers, testing::IsEmpty());
  start_process();
  EXPECT_EQ(world.in_force, 2);
}

TEST_F(Adaptive, FindsTheFewCallsAtWhichTheDeviceIsIdle) {
  add_candidates(3, 0.1);
  start_process();
  while (world.in_force != 4) {
    ASSERT_LT(use.calls, 100000U);
    // Reviews at the usual interval would never meet one.
    if (!improver->is_eager()) use.calls += 9 - use.calls % 10;
    world.becomes_idle = use.calls % 50 == 6;
    call();
  }
}

TEST_F(Adaptive, NoCallIsHeldUpForLong) {
  add_candidates(30, 0.02);
  start_process();
  while (goes_on) {
    const double before = improver->seconds_spent();
    call();
    ASSERT_LT(improver->seconds_spent() - before, Pace::kTurn + 0.0011);
  }
  EXPECT_EQ(world.in_force, 31);
}

TEST_F(Adaptive, ATrialIsReadInALaterCall) {
  add_candidates(3, 0.1);
  world.is_behind = true;
  use_to_the_end();
  EXPECT_EQ(world.in_force, 4);
}

TEST_F(Adaptive, TheArraysGoBackOnceCallsStopAndATrialIsTakenUpAgain) {
  add_candidates(1, 0.1);
  call_until([&] { return world.timed.contains(2); });
  ASSERT_TRUE(world.has_arrays);
  world.seconds += 60;
  while (world.has_arrays) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  use_to_the_end();
  EXPECT_EQ(world.in_force, 2);
}

TEST_F(Adaptive, ACandidateThatLeavesTheDeviceUnusableIsTriedOnce) {
  add_candidates(2, 0.1);
  world.is_behind = true;
  world.on_read = [](std::int64_t width) {
    if (width == 2) throw DeviceError("an illegal address", true);
  };
  EXPECT_THAT(stderr_of([&] { use_to_the_end(); }), testing::HasSubstr("'tile=2', which left CUDA unusable"));
  start_process();
  use_to_the_end();
  EXPECT_FALSE(world.timed.contains(2));
  EXPECT_EQ(world.in_force, 3);
}

TEST_F(Adaptive, WithoutRoomTheSearchEndsQuietlyAndStoresNothing) {
  add_candidates(3);
  world.has_room = false;
  EXPECT_EQ(stderr_of([&] { use_to_the_end(); }), "");
  EXPECT_EQ(reason_to_sweep(), "it has not been tuned");
}

TEST_F(Adaptive, AWinnerThatDoesNotFitLeavesTheProgramAsItWas) {
  add_candidates(3, 0.1);
  world.on_take_over = [](std::int64_t) { throw OutOfMemory("its scratch", 2, 1); };
  use_to_the_end();
  EXPECT_EQ(world.in_force, 1);
  EXPECT_EQ(reason_to_sweep(), "");
}

TEST_F(Adaptive, ManyThreadsShareASearchThatRunsFreely) {
  add_candidates(20, 0.02);
  start_process();
  std::mutex mutex;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (bool more = true; more; std::this_thread::yield()) {
        const std::scoped_lock lock(mutex);
        use.calls += 100;
        world.in_calls += 0.1;
        more = improver->review(use, nullptr);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(world.in_force, 21);
}

TEST_F(Adaptive, AForkedChildLeavesTheSearchToItsParent) {
  add_candidates(3, 0.1);
  call_until([&] { return improver->has_begun(); });
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const bool went_on = improver->review({100000, 1}, nullptr);
    improver.reset();
    detail::stop_all_workers();
    _exit(went_on ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  use_to_the_end();
  EXPECT_EQ(world.in_force, 4);
}

TEST_F(Adaptive, ExitStopsASearchThatNoOneDestroys) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  add_candidates(3);
  const auto leave = [&] {
    alarm(20);
    call_until([&] { return world.compiling > 0; });
    std::filesystem::remove_all(folder);
    static const World& seen = world;
    std::atexit([] { _exit(seen.compiling == 0 ? 3 : 4); });
    std::exit(0);
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(3), "");
}

TEST(Worker, ItsCompilesHaveALowPriority) {
  std::string priority;
  const auto compile = [&] {
    const auto work = detail::BackgroundWork::named(
        "priority", [](const auto&) { return std::to_string(getpriority(PRIO_PROCESS, gettid())); });
    work->start();
    while (!work->is_done()) std::this_thread::yield();
    priority = work->result();
    return std::nullopt;
  };
  const detail::Worker worker(compile, [] {});
  while (!worker.has_ended()) std::this_thread::yield();
  EXPECT_EQ(std::stoi(priority), std::min(getpriority(PRIO_PROCESS, gettid()) + 10, 19));
}

}  // namespace
}  // namespace fftune::test

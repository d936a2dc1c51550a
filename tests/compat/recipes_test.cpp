// The keys and recipes in release 0.1's cache still mean something today.

#include <sched.h>

#include <fstream>
#include <set>

#include "compat/old_cache.hpp"
#include "device/identity.hpp"
#include "fft/kernels/devices.hpp"
#include "fft/planner.hpp"
#include "fft/strategies/table.hpp"
#include "fftune/host.hpp"
#include "fftune/reduction.hpp"
#include "problem/text.hpp"

namespace fftune::test {
namespace {

bool is_accepted(const detail::Description& problem, const Recipe& recipe) {
  return detail::Planner(detail::all_strategies(), kH100).accepts(problem, recipe);
}

std::set<std::string> recipes_of(const cache::Entry& entry) {
  std::set<std::string> recipes;
  if (entry.pin) recipes.insert(entry.pin->recipe);
  for (const cache::Record& record : entry.records) {
    for (const cache::Winner& winner : record.winners) recipes.insert(winner.recipe);
    for (const cache::Trial& trial : record.trials) recipes.insert(trial.recipe);
  }
  return recipes;
}

TEST_F(OldCache, EveryRecipeOfAGpuPlanIsAccepted) {
  int checked = 0;
  for (const cache::Entry& entry : entries_on("sm_90")) {
    std::optional<Problem> problem = tiled_problem(entry.key);
    // A TilePlan's recipes are those of data in pinned memory.
    if (problem) problem->in = problem->out = Location::pinned;
    if (entry.key.kind == cache::kFftKind) problem = Problem::parse(entry.key.problem);
    if (!problem) continue;
    for (const std::string& text : recipes_of(entry)) {
      EXPECT_TRUE(is_accepted(*problem, Recipe::parse(text))) << entry.key.problem << ": " << text;
      EXPECT_FALSE(is_accepted(*problem, Recipe::parse(text).set("strategy", "unknown")));
      ++checked;
    }
  }
  EXPECT_EQ(checked, 247);
}

TEST_F(OldCache, EveryFftKeepsItsKey) {
  int checked = 0;
  for (const cache::Entry& entry : entries_on("sm_90")) {
    if (entry.key.kind != cache::kFftKind) continue;
    EXPECT_EQ(Problem::parse(entry.key.problem).text(), entry.key.problem);
    EXPECT_EQ(Problem::parse(entry.key.family).text(), entry.key.family);
    ++checked;
  }
  EXPECT_EQ(checked, 61);
}

/// Each line has words, the key that release 0.1 gave them, and a recipe that it took for them.
TEST(OldPipelines, KeepTheirKeysAndRecipes) {
  std::ifstream file(FFTUNE_OLD_PIPELINES);
  int checked = 0;
  for (std::string words, key, recipe;
       std::getline(file, words, '\t') && std::getline(file, key, '\t') && std::getline(file, recipe);
       ++checked) {
    const detail::Description problem = detail::parse_description(words);
    EXPECT_EQ(problem.text(), key);
    EXPECT_TRUE(is_accepted(problem, Recipe::parse(recipe))) << key << ": " << recipe;
  }
  EXPECT_EQ(checked, 120);
}

/// As if this machine's CPU had made the host's rows.
class OldHostCache : public OldCache {
 protected:
  OldHostCache() {
    // They were made on one core, and a reduction's key depends on the number of cores.
    cpu_set_t one_core{};
    CPU_SET(sched_getcpu(), &one_core);
    EXPECT_EQ(sched_setaffinity(0, sizeof one_core, &one_core), 0);
    const detail::DeviceIdentity& cpu = detail::identity_of(kHostDevice);
    change("UPDATE devices SET model = ?, units = ? WHERE arch = 'host'", cpu.model, cpu.processors);
  }

  const Options strict = strict_on(kHostDevice);
};

TEST_F(OldHostCache, HostPlansTakeTheirPins) {
  for (const auto& [problem, recipe] : {std::pair{"137 batch=8", "strategy=fftw threads=2"},
                                        {"r2c 64x64 batch=8", "strategy=tiles tile=4 threads=1"}}) {
    const HostPlan plan(Problem::parse(problem), strict);
    EXPECT_EQ(plan.result().source, Source::pinned);
    EXPECT_EQ(plan.result().recipe.text(), recipe);
  }
}

struct Nap : Tunable {
  Key key() const override { return {"nap"}; }
  Space space() const override { return Space().add("rounds", {1, 1000}).add_words("way", {"up", "down"}); }
  void apply(const Recipe& /*recipe*/, cudaStream_t /*stream*/) override {}
};

TEST_F(OldHostCache, AUsersTunableTakesItsPin) {
  Nap nap;
  EXPECT_EQ(tune(nap, strict).recipe.text(), "rounds=1000 way=down");
}

TEST_F(OldHostCache, AUsersTunableTakesItsWinner) {
  change("DELETE FROM pins");
  Nap nap;
  const TuneResult result = look_up(nap, strict);
  EXPECT_EQ(result.source, Source::cache);
  EXPECT_EQ(result.recipe.text(), "rounds=1 way=up");
}

// Its key holds a hash of its space, as a kernel's does.
TEST_F(OldHostCache, AReductionTakesItsWinner) {
  struct Count {
    std::int64_t init() const { return 0; }
    std::int64_t operator()(std::int64_t /*x*/) const { return 1; }
    std::int64_t combine(std::int64_t a, std::int64_t b) const { return a + b; }
  };
  TunableReduction<Count> count({"count", 100000}, {}, strict);
  EXPECT_EQ(count.reduce(), 100000);
  EXPECT_EQ(count.result().source, Source::cache);
  EXPECT_EQ(count.result().recipe.text(), "threads=1");
}

}  // namespace
}  // namespace fftune::test

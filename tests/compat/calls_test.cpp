// What release 0.1 documents, but the programs of its manual leave unused or use only on a GPU.

#include <fftune/fftune.h>
#include <gmock/gmock.h>

#include <chrono>
#include <fftune/fftune.hpp>
#include <fftune/host.hpp>
#include <set>
#include <thread>

namespace fftune {
namespace {

using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::ThrowsMessage;

Options on_the_host() {
  Options options;
  options.device = kHostDevice;
  options.cache = ":memory:";
  options.memory = MemoryLimit::bytes(1000);
  return options;
}

/// Notes the calls that reach it. Of its four ways, 1 is slow, 2 is fast, 3 is wrong and 4 is too large.
class Witness : public Tunable {
 public:
  explicit Witness(std::string name) : name_(std::move(name)) {}

  void set_conditions(const Conditions& given) override { conditions = given; }
  Key key() const override { return {name_}; }
  Space space() const override { return Space().add("way", {1, 2, 3, 4}); }
  std::optional<Recipe> baseline() const override { return Recipe().set("way", 1); }
  std::vector<Recipe> refine(const std::vector<Timing>& /*timings*/) const override {
    calls.insert("refine");
    return {};
  }
  std::size_t memory(const Recipe& recipe) const override { return recipe["way"] == 4 ? 2000 : 100; }
  void prefetch(const std::vector<Recipe>& /*recipes*/) override { calls.insert("prefetch"); }
  void prepare(const Recipe& recipe) override { prepared = recipe; }
  void apply(const Recipe& recipe, cudaStream_t /*stream*/) override {
    if (recipe["way"] == 1) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  void before_tuning() override { calls.insert("before_tuning"); }
  void after_tuning() noexcept override { calls.insert("after_tuning"); }
  std::optional<std::string> verify(const Recipe& recipe, cudaStream_t /*stream*/) override {
    if (recipe["way"] == 3) throw InputError("thrown by the program");
    return std::nullopt;
  }

  Conditions conditions;
  Recipe prepared;
  mutable std::set<std::string> calls;

 private:
  std::string name_;
};

TEST(OldCalls, TheTunerDrivesASubclassAndReportsOnIt) {
  Witness witness("witness");
  Options options = on_the_host();
  Progress last;
  options.progress = [&](const Progress& progress) { last = progress; };
  const TuneResult result = tune(witness, options);

  EXPECT_THAT(witness.calls, IsSupersetOf({"before_tuning", "prefetch", "refine", "after_tuning"}));
  EXPECT_EQ(witness.conditions.device, kHostDevice);
  EXPECT_EQ(witness.conditions.memory_budget, 1000U);
  EXPECT_EQ(witness.prepared.text(), "way=2");
  EXPECT_TRUE(last.finished);
  EXPECT_EQ(last.problem, "witness");
  EXPECT_STREQ(to_string(result.source), "tuned");
  EXPECT_EQ(result.recipe.text(), "way=2");
  EXPECT_EQ(result.workspace_bytes, 100U);
  EXPECT_GE(result.baseline_ms, 20);
  ASSERT_EQ(result.sweep.size(), 4U);
  for (const Trial& trial : result.sweep) {
    EXPECT_EQ(trial.status == Trial::Status::over_budget, trial.recipe["way"] == 4);
  }
}

TEST(OldCalls, ExceptionsKeepTheirTypesAndFields) {
  EXPECT_THAT([] { Problem::parse("64 sideways"); }, ThrowsMessage<InputError>(HasSubstr("sideways")));

  Witness witness("never tuned");
  Options options = on_the_host();
  options.mode = Mode::strict;
  EXPECT_THROW(tune(witness, options), CacheMiss);
  EXPECT_THROW(HostPlan(Problem::parse("64"), options), CacheMiss);

  options.device = 1000;
  EXPECT_THROW(Plan("64", options), Error);

  try {
    witness.default_recipe(10);
    ADD_FAILURE() << "nothing fits 10 bytes";
  } catch (const OutOfMemory& error) {
    EXPECT_EQ(error.needed(), 100U);
    EXPECT_EQ(error.available(), 10U);
  }
}

TEST(OldCalls, AProblemsFieldsAndTextAgree) {
  Problem problem;
  problem.shape = {6, 10};
  problem.kind = Kind::r2c;
  problem.precision = Precision::f64;
  problem.batch = 3;
  problem.axes = {1};
  problem.norm = Norm::ortho;
  problem.in = problem.out = Location::pinned;
  EXPECT_EQ(problem.text(), "r2c f64 6x10 batch=3 axes=1 norm=ortho data=pinned");
  EXPECT_EQ(problem.output_bytes(), 3U * 6 * 6 * 16);
  EXPECT_EQ(Problem::parse(problem.text()).out, Location::pinned);
}

TEST(OldCalls, TheAdvisorReadsARequestAndFillsItsRows) {
  advisor::Request request;
  request.problem = Problem::parse("1021x1021");
  request.count = 2;
  request.crop = true;
  request.fixed_axes = {0};
  const std::vector<advisor::Advice> rows = advisor::recommend(request);
  ASSERT_EQ(rows.size(), 3U);
  for (const advisor::Advice& row : rows) {
    EXPECT_EQ(row.problem.shape.at(0), 1021);
    EXPECT_EQ(row.problem.shape.at(1) < 1021, !row.original);
    EXPECT_GT(row.predicted_gain, 0);
    EXPECT_EQ(row.failure, "");
  }
}

TEST(OldCalls, TheCApiWritesNoMoreOptionsThanTheCallerHas) {
  struct {
    fftune_options options;
    int after = 7;
  } held;
  ASSERT_EQ(fftune_options_init(&held.options, sizeof held.options), FFTUNE_SUCCESS);
  EXPECT_EQ(held.after, 7);
  EXPECT_EQ(held.options.time_limit, -1);

  held.options.memory = "plenty";
  fftune_plan* plan = nullptr;
  EXPECT_EQ(fftune_plan_create(&plan, "64", &held.options, nullptr), FFTUNE_ERROR_INPUT);
  EXPECT_THAT(fftune_last_error(), HasSubstr("plenty"));
}

}  // namespace
}  // namespace fftune

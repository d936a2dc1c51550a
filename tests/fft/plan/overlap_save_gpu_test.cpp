// Convolutions in blocks: by a recipe, when asked for, and where the whole does not fit.
#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <regex>

#include "cache/database.hpp"
#include "device/bytes.hpp"
#include "device/stream.hpp"
#include "family_rig.hpp"
#include "fft/plan/core.hpp"
#include "fft/recipe_words.hpp"
#include "fft/strategies/overlap_save/transform.hpp"
#include "fft/tuning/choose.hpp"
#include "pipeline_rig.hpp"
#include "problem/spelling.hpp"
#include "problem/text.hpp"
#include "runtime/lookup/stores.hpp"
#include "runtime/tuner.hpp"
#include "support/counting_allocator.hpp"
#include "support/dice.hpp"
#include "support/gpu.hpp"

namespace fftune::test {
namespace {

using OverlapSave = GpuTest;

PipelineCase convolution(const std::string& text) {
  return random_data(detail::PipelineAccess::draft(Pipeline::parse(text)));
}

bool is_in_blocks(const TuneResult& result) { return result.recipe.word("strategy") == "overlap-save"; }

Options limited_to(std::size_t bytes, Mode mode = Mode::off) {
  Options options = quick_options(mode, is_simulated() ? 0.3 : 2);
  options.memory = MemoryLimit::bytes(bytes);
  options.allocator = std::make_shared<CountingAllocator>();
  return options;
}

std::size_t peak_of(const Options& options) {
  return static_cast<CountingAllocator&>(*options.allocator).peak;
}

detail::Blocks blocks_of(const detail::Description& problem, const std::string& words) {
  const Recipe own = Recipe::parse(words);
  return {problem, detail::parse_shape(own.word("length"), ""), detail::parse_shape(own.word("blocks"), "")};
}

/// With the plain recipe for its slabs.
Recipe in_blocks(const detail::Description& problem, const std::string& words, detail::Planner& planner) {
  return detail::with_part(Recipe::parse("strategy=overlap-save " + words), "slab.",
                           planner.plain({blocks_of(problem, words).slab_problem()}));
}

std::unique_ptr<detail::PlanCore> plan_in_blocks(const detail::Description& problem,
                                                 const std::string& words) {
  const Options options = detail::on_a_gpu(quick_options(Mode::off));
  detail::Planner planner = detail::planner_for(options);
  return std::make_unique<detail::PlanCore>(
      problem, planner.make(problem, in_blocks(problem, words, planner)), options);
}

/// With the filter among the operands, and then with one that was set, for a smaller batch.
void expect_solved(const PipelineRig& rig, const std::unique_ptr<detail::PlanCore>& plan) {
  const std::int64_t batch = rig.run.problem.batch();
  const detail::Stream stream;
  plan->execute(rig.in(), rig.out(), batch, stream.get(), &rig.operands());
  stream.synchronize();
  EXPECT_TRUE(rig.holds_result());
  rig.reset();
  plan->set_filter(rig.run.filter.data(), stream.get());
  plan->execute(rig.in(), rig.out(), (batch + 1) / 2, stream.get());
  stream.synchronize();
  EXPECT_TRUE(rig.holds_result((batch + 1) / 2));
}

void expect_solved_in_blocks(const std::string& text, const std::string& words) {
  SCOPED_TRACE(text + " by " + words);
  const PipelineRig rig(convolution(text), true);
  expect_solved(rig, plan_in_blocks(rig.run.problem, words));
}

/// By our kernels, which read and write the arrays where they lie.
void expect_solved_without_slabs(const std::string& text, const std::string& length, bool is_shifted) {
  SCOPED_TRACE(text + " in blocks of " + length);
  const PipelineRig rig(convolution(text), is_shifted);
  const Options options = detail::on_a_gpu(quick_options(Mode::off));
  detail::Planner planner = detail::planner_for(options);
  const detail::Blocks blocks(rig.run.problem, detail::parse_shape(length, ""));
  detail::Transform::Children parts;
  for (const detail::Description& part : {blocks.whole_problem(), blocks.spectra_problem()}) {
    const Recipe recipe = planner.first_of_our_own({part});
    ASSERT_NE(recipe, planner.plain({part})) << part.text();
    parts.push_back(planner.make(part, recipe));
  }
  expect_solved(rig, std::make_unique<detail::PlanCore>(
                         rig.run.problem, std::make_shared<detail::DirectBlocks>(blocks, parts), options));
}

TEST_F(OverlapSave, SolvesEveryModeOfOneAxisWhereverTheDataLies) {
  for (const std::string where : {"device", "pinned", "pageable"}) {
    // Full, same, valid, circular, and wrapping around in part.
    for (const char* mode : {"107 from=101", "105 from=101 to=101+3", "101 to=95+6", "101",
                             "103 from=90+11 iroll=5 istrides=200,2"}) {
      for (const char* words : {"length=16 blocks=3 lanes=3", "length=15 blocks=2 lanes=1"})
        expect_solved_in_blocks("conv r2c batch=3 filter=7 filters=2 data=" + where + " " + mode, words);
    }
  }
}

TEST_F(OverlapSave, SolvesSeveralAxes) {
  expect_solved_in_blocks("corr 21x3x18 axes=0,2 batch=2 from=17x15 filter=5x4 filters=3 to=13x17+1,1",
                          "length=8x9 blocks=2x2 lanes=2");
  expect_solved_in_blocks(
      "conv r2c f64 7x13x19 from=5x11x16 filter=3x3x4 to=5x11x16+1,1,1 itype=i16 data=pinned",
      "length=7x6x8 blocks=1x2x3 lanes=2");
}

/// The problem, and the words of its blocks.
std::pair<std::string, std::string> random_convolution(std::uint64_t seed) {
  Dice dice(seed);
  std::vector<std::int64_t> shape, axes, taps, from, starts, to, offsets, rolls, lengths, counts;
  const std::int64_t rank = dice.between(1, 3);
  bool may_wrap = true;
  for (int axis = 0; axis < rank; ++axis) {
    if (dice.one_in(6)) shape.push_back(2);
    axes.push_back(std::ssize(shape));
    const std::int64_t size = shape.emplace_back(dice.between(2, rank == 1 ? 90 : 30 / rank));
    taps.push_back(dice.between(1, axis == 0 || !dice.one_in(5) ? size / 2 : size));
    from.push_back(dice.between(1, size));
    starts.push_back(dice.between(0, size - from.back()));
    may_wrap = may_wrap && 2 * from.back() >= size;
    to.push_back(dice.between(1, size));
    offsets.push_back(dice.between(0, size - to.back()));
    rolls.push_back(dice.one_in(4) ? dice.between(1, size) : 0);
    const std::int64_t length = lengths.emplace_back(dice.between(taps.back(), size));
    counts.push_back(
        length == size ? 1 : dice.between(1, detail::divide_up(to.back(), length - taps.back() + 1)));
  }
  if (dice.one_in(6)) shape.push_back(3);
  const auto sizes = [](const auto& values) { return detail::join_integers(values, 'x'); };
  const auto list = [](const auto& values) { return detail::join_integers(values, ','); };
  std::string text = sizes(shape) + " axes=" + list(axes) + " from=" + sizes(from) + "+" + list(starts) +
                     " iroll=" + list(rolls) + " filter=" + sizes(taps) + " to=" + sizes(to) + "+" +
                     list(offsets);
  for (const std::vector<std::string>& words : {std::vector<std::string>{"conv", "corr"},
                                                {"c2c", "r2c"},
                                                {"", "", "f64", "itype=i8", "itype=f16 otype=bf16"},
                                                {"batch=1", "batch=3 filters=2"},
                                                {"", may_wrap ? "pad=wrap" : "", "shift=in"},
                                                {"", "in=pinned", "in=pageable"},
                                                {"", "out=pinned", "out=pageable"}})
    text += " " + dice.pick(words);
  return {text, "length=" + sizes(lengths) + " blocks=" + sizes(counts) + " lanes=2"};
}

TEST_F(OverlapSave, SolvesRandomConvolutions) {
  for (int seed = 0; seed < scaled(60); ++seed) std::apply(expect_solved_in_blocks, random_convolution(seed));
}

TEST_F(OverlapSave, NeedsNoSlabsOnTheDevice) {
  expect_solved_without_slabs("conv r2c 420 batch=3 from=400 filter=7 filters=2 to=400+2", "96", false);
  expect_solved_without_slabs("corr 21x3x18 axes=0,2 from=17x15 filter=5x4 filters=3 to=13x17+1,1", "8x9",
                              true);
  for (int seed = 0; seed < scaled(12); ++seed) {
    auto [text, words] = random_convolution(seed);
    text = std::regex_replace(text, std::regex(" (in|out)=p\\w+"), "");
    const std::string length = Recipe::parse(words).word("length");
    if (detail::parse_description(text).fft().shape.size() <= 4)
      expect_solved_without_slabs(text, length, seed % 2 != 0);
  }
}

/// A transform that compiles nothing, so that many cases cost little.
class ByReference final : public detail::Transform {
 public:
  explicit ByReference(const detail::Description& problem) {
    run_.draft = draft_of(problem);
    run_.problem = problem;
  }

  detail::Footprint footprint() const override { return {}; }
  void run(const detail::Call& call) override {
    const auto copy = [&](void* to, const void* from, std::size_t bytes) {
      ASSERT_EQ(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, call.stream), cudaSuccess);
      ASSERT_EQ(cudaStreamSynchronize(call.stream), cudaSuccess);
    };
    run_.input.resize(run_.problem.input_bytes());
    copy(run_.input.data(), call.in, run_.input.size());
    if (const detail::Tensor* filter = run_.problem.filter()) {
      run_.filter.resize(bytes_of(*filter));
      copy(run_.filter.data(), call.filter, run_.filter.size());
    }
    const Bytes output = reference_output(run_);
    copy(call.out, output.data(), output.size());
  }

 private:
  PipelineCase run_;
};

TEST_F(OverlapSave, AnyCutGivesTheWholeResult) {
  const Options options = detail::on_a_gpu(quick_options(Mode::off));
  for (int seed = 0; seed < 150; ++seed) {
    const auto [text, words] = random_convolution(seed);
    const PipelineRig rig(convolution(text), true);
    const detail::Description& problem = rig.run.problem;
    // A random cut, or one that a budget may lead to.
    detail::Blocks blocks = blocks_of(problem, words);
    if (seed % 3 == 0) blocks = detail::Blocks::usual(problem, 4096);
    for (int step = 0; seed % 3 == 0 && step < seed % 10; ++step) blocks = blocks.smaller().value_or(blocks);
    const detail::Transform::Children parts{std::make_shared<ByReference>(blocks.slab_problem()),
                                            std::make_shared<ByReference>(blocks.spectra_problem())};
    detail::PlanCore plan(problem, std::make_shared<detail::CopiedSlabs>(blocks, 2, parts), options);
    plan.execute(rig.in(), rig.out(), problem.batch(), nullptr, &rig.operands());
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    ASSERT_TRUE(rig.holds_result()) << "seed " << seed << ", slabs of " << blocks.slab_problem().text();
  }
}

TEST_F(OverlapSave, NoBudgetIsExceededAndAnErrorAsksForEnough) {
  int cut = 0;
  for (int seed = 0; seed < 20; ++seed) {
    const Pipeline pipeline = Pipeline::parse(random_convolution(seed).first);
    SCOPED_TRACE(pipeline.text());
    std::optional<TuneResult> result;
    std::size_t budget = 1;
    // The filters, their transform and the convolution may each be the first not to fit.
    for (int tries = 0; !result && tries < 6; ++tries) {
      try {
        result = Plan::dry_run(pipeline, limited_to(budget));
      } catch (const OutOfMemory& error) {
        EXPECT_GT(error.needed(), budget);
        budget = error.needed();
      }
    }
    ASSERT_TRUE(result.has_value());
    EXPECT_LE(result->workspace_bytes, budget);
    cut += is_in_blocks(*result) ? 1 : 0;
  }
  EXPECT_GT(cut, 0);
}

TEST_F(OverlapSave, ShortBlocksForManyFiltersStillFillTheirSlabs) {
  const Options options = limited_to(64 * detail::kMiB);
  const TuneResult result =
      Plan::dry_run(Pipeline::parse("conv r2c 1048576 batch=4096 filters=4096 filter=33"), options);
  ASSERT_TRUE(is_in_blocks(result));
  EXPECT_GE(result.recipe["length"] * result.recipe["blocks"], 1 << 17) << result.recipe.text();
  EXPECT_LE(result.workspace_bytes, 64 * detail::kMiB);
}

TEST_F(OverlapSave, KeepsANanWithinItsMember) {
  PipelineCase run = convolution("conv r2c 107 batch=3 from=101 filter=7 filters=2");
  const detail::ElementType real = run.problem.input().type;
  const Bytes expected = reference_output(run);
  write_element(run.input, real, 101 + 100, NAN);
  const PipelineRig rig(run);
  const auto plan = plan_in_blocks(run.problem, "length=15 blocks=2 lanes=1");
  plan->execute(rig.in(), rig.out(), 3, nullptr, &rig.operands());
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  const Bytes output = rig.output();
  EXPECT_TRUE(std::isnan(read_element(output, real, 107 + 100).real()));
  for (int i = 0; i < 107; ++i) {
    for (const int at : {i, 2 * 107 + i})
      EXPECT_LT(std::abs(read_element(output, real, at) - read_element(expected, real, at)), 1e-4) << at;
  }
}

TEST_F(OverlapSave, SaysWhatItCannotCut) {
  detail::Planner planner = detail::planner_for(detail::on_a_gpu(quick_options(Mode::off)));
  const std::string text = "conv r2c 64 batch=2 filter=7 ";
  const Recipe good = in_blocks(detail::parse_description(text), "length=16 blocks=2 lanes=1", planner);
  const auto expect_refused = [&](const std::string& words, const Recipe& recipe, const char* reason) {
    EXPECT_THAT([&] { planner.make(detail::parse_description(text + words), recipe); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(reason)));
  };
  expect_refused("inplace", good, "in place");
  expect_refused("reduce=sum:2", good, "no reduction");
  expect_refused("oroll=3", good, "roll of the output");
  expect_refused("from=50+7 pad=reflect", good, "pad=reflect");
  expect_refused("", Recipe(good).set("length", 6), "from the filter's");
  expect_refused("", Recipe(good).set("length", 65), "up to the transform's");
  expect_refused("", Recipe(good).set("length", "16x16"), "each transformed axis");
  expect_refused("", Recipe(good).set("blocks", 8), "cover the output");
  expect_refused("", Recipe(good).set("lanes", 0), "lanes is");
  expect_refused("", Recipe(good).set("tile", 1), "overlap-save takes");
  EXPECT_THROW(Plan("conv r2c 4000 filter=7 inplace", limited_to(8000)), OutOfMemory);
}

TEST_F(OverlapSave, TakesOverJustWhereTheWholeNoLongerFits) {
  for (const char* where : {"device", "pinned", "pageable"}) {
    const PipelineRig rig(
        convolution(std::string("conv r2c 1024 from=1001 filter=7 to=1001+3 data=") + where));
    const Pipeline pipeline = rig.run.pipeline();
    // The least that the whole takes, by bisection.
    std::size_t whole = Plan::dry_run(pipeline, limited_to(1 << 30)).workspace_bytes;
    for (std::size_t too_little = 4096; too_little + 1 < whole;) {
      const std::size_t middle = (too_little + whole) / 2;
      (is_in_blocks(Plan::dry_run(pipeline, limited_to(middle))) ? too_little : whole) = middle;
    }
    const detail::Description& problem = rig.run.problem;
    EXPECT_THROW(detail::choose(problem, detail::on_a_gpu(limited_to(whole - 1)), nullptr, {}, {}, false),
                 OutOfMemory);

    std::size_t least = 0;
    try {
      Plan::dry_run(pipeline, limited_to(1));
    } catch (const OutOfMemory& error) {
      least = error.needed();
    }
    for (const std::size_t budget : {whole - 1, whole / 3, least}) {
      const Options options = limited_to(budget);
      Plan plan(pipeline, options);
      EXPECT_TRUE(is_in_blocks(plan.result()));
      EXPECT_TRUE(rig.is_solved_by(plan));
      plan.set_filter(rig.run.filter.data());
      EXPECT_EQ(peak_of(options), plan.result().workspace_bytes);
      EXPECT_LE(peak_of(options), budget);
    }
  }
}

TEST_F(OverlapSave, APlanBeyondItsBudgetDoesWhatAnyPlanDoes) {
  const PipelineRig rig(convolution("conv r2c 2048 batch=2 from=2001 filter=7 filters=2 to=2001+3"));
  const Pipeline pipeline = rig.run.pipeline();
  const Workspace workspace(8000);
  Plan borrower(pipeline, workspace, quick_options(Mode::off));
  EXPECT_TRUE(is_in_blocks(borrower.result()));
  EXPECT_TRUE(rig.is_solved_by(borrower));

  Plan plan(pipeline, limited_to(8000, Mode::adaptive));
  EXPECT_TRUE(is_in_blocks(plan.result()));
  plan.set_filter(rig.run.filter.data());
  Plan twin = plan.clone();
  const detail::Stream stream;
  const detail::CudaGraph graph(stream.get(), [&] { twin.execute(rig.in(), rig.out(), stream.get()); });
  rig.reset();
  graph.launch(stream.get());
  stream.synchronize();
  EXPECT_TRUE(rig.holds_result());
}

TEST_F(OverlapSave, TunesItsSlabWithinTheBudgetAndFindsItAgain) {
  const PipelineRig rig(convolution("conv r2c 16384 from=16001 filter=7 to=16001+3"));
  Options options = limited_to(122000, Mode::tune);
  if (is_simulated()) options.strategy = {"unfused"};
  Plan plan(rig.run.pipeline(), options);
  EXPECT_TRUE(is_in_blocks(plan.result()));
  EXPECT_EQ(plan.result().source, Source::tuned);
  EXPECT_TRUE(rig.is_solved_by(plan));
  EXPECT_LE(peak_of(options), 122000);
  detail::forget_process_state();
  options.mode = Mode::strict;
  EXPECT_EQ(Plan(rig.run.pipeline(), options).result().recipe, plan.result().recipe);
}

TEST_F(OverlapSave, SlabsAreTimedAndVerifiedInASweepOnlyIfAskedFor) {
  for (const std::string where : {"device", "pinned"}) {
    const PipelineRig rig(
        convolution("conv r2c 8192 batch=2 from=8001 filter=7 filters=2 to=8001+3 data=" + where));
    Options options = detail::on_a_gpu(quick_options(Mode::tune, is_simulated() ? 0.3 : 4));
    for (const Recipe& recipe : detail::planner_for(options).first({rig.run.problem}))
      EXPECT_NE(recipe.word("strategy"), "overlap-save");
    options.strategy = {"overlap-save"};
    Plan plan(rig.run.pipeline(), options);
    EXPECT_TRUE(is_in_blocks(plan.result()));
    EXPECT_EQ(plan.result().source, Source::tuned);
    for (const Trial& trial : plan.result().sweep)
      EXPECT_LE(trial.status, Trial::Status::verified) << trial.recipe.text() << ": " << trial.reason;
    EXPECT_TRUE(rig.is_solved_by(plan));
    detail::forget_process_state();
    options.mode = Mode::strict;
    EXPECT_EQ(Plan(rig.run.pipeline(), options).result().recipe, plan.result().recipe);
  }
}

TEST_F(OverlapSave, TheFiltersWholeTransformIsTunedOnlyIfBlocksLose) {
  const PipelineRig rig(convolution("conv r2c 16384 from=16001 filter=9 to=16001+4"));
  for (const bool has_rival : {false, true}) {
    Options options = detail::on_a_gpu(quick_options(Mode::tune, has_rival ? 2 : 0.05));
    options.strategy = {"overlap-save"};
    if (has_rival) options.strategy.emplace_back("block");
    Plan plan(rig.run.pipeline(), options);
    EXPECT_EQ(plan.result().source, Source::tuned);
    EXPECT_TRUE(has_rival || is_in_blocks(plan.result()));
    EXPECT_NE(detail::stored_source(filter_problem(rig.run.problem), options).has_value(),
              is_in_blocks(plan.result()));
    EXPECT_TRUE(rig.is_solved_by(plan));
    detail::forget_process_state();
    options.mode = Mode::strict;
    EXPECT_EQ(Plan(rig.run.pipeline(), options).result().recipe, plan.result().recipe);
  }
}

TEST_F(OverlapSave, RivalsTheWholeTransformWhereTheFilterIsShort) {
  const Options options = detail::on_a_gpu(quick_options(Mode::off));
  const auto first_guess = [&](const char* text) {
    const auto tunable = detail::tunable_for(detail::parse_description(text), options);
    tunable->set_conditions({options.device, std::size_t{1} << 32, nullptr, {}});
    const Recipe guess = tunable->first_guess({}, 0).value();
    tunable->prefetch({});
    EXPECT_TRUE(tunable->accepts(guess));
    return guess.word("strategy");
  };
  EXPECT_EQ(first_guess("conv r2c 163840 batch=64 from=160000 filter=2000 filters=64"), "overlap-save");
  EXPECT_EQ(first_guess("corr r2c 4096x4096 from=4000x4000 filter=9x9 to=3992x3992"), "overlap-save");
  EXPECT_NE(first_guess("conv r2c 163840 batch=64 from=80000 filter=80000"), "overlap-save");
  EXPECT_NE(first_guess("conv r2c 2048 batch=64 from=2000 filter=9"), "overlap-save");
}

TEST_F(OverlapSave, RunsUntunedIfAskedFor) {
  const PipelineRig rig(convolution("conv r2c 8192 from=8001 filter=7 to=8001+3"));
  for (const Mode mode : {Mode::off, Mode::adaptive}) {
    Options options = quick_options(mode);
    options.strategy = {"overlap-save"};
    Plan plan(rig.run.pipeline(), options);
    EXPECT_TRUE(rig.is_solved_by(plan));
    EXPECT_TRUE(is_in_blocks(plan.result()));
  }
}

TEST_F(OverlapSave, AWinnerNeedsOnlyTheScratchThatItReports) {
  const PipelineRig rig(convolution("conv r2c 9000 batch=2 from=8001 filter=7 filters=2 to=8001+3"));
  const std::string file = testing::TempDir() + "fftune-blocks-" + std::to_string(getpid()) + ".db";
  Options options = detail::on_a_gpu(quick_options(Mode::cache_only));
  options.cache = file;
  detail::Planner planner = detail::planner_for(options);
  const detail::Blocks blocks(rig.run.problem, {96});
  Recipe recipe = Recipe::parse("strategy=overlap-save length=96");
  recipe = detail::with_part(recipe, "conv.", planner.first_of_our_own({blocks.whole_problem()}));
  recipe = detail::with_part(recipe, "filter.", planner.first_of_our_own({blocks.spectra_problem()}));
  detail::cache::Record record;
  const Key key = detail::tunable_for(rig.run.problem, options)->key();
  record.key = detail::cache_key(key, options.device);
  record.versions = detail::versions_of(key, options.device);
  record.winners = {{recipe.text(), 1}};
  detail::cache::Database(file, detail::cache::Access::write).write([&](detail::cache::Rows& rows) {
    rows.put(record);
  });
  const Plan roomy(rig.run.pipeline(), options);
  ASSERT_EQ(roomy.result().recipe.text(), recipe.text());
  ASSERT_LT(roomy.scratch_bytes(), bytes_of(*rig.run.problem.filter()));

  Plan lent(rig.run.pipeline(), Workspace(roomy.scratch_bytes()), options);
  EXPECT_EQ(lent.result().recipe.text(), recipe.text());
  EXPECT_TRUE(rig.is_solved_by(lent));
  std::filesystem::remove(file);
}

TEST_F(OverlapSave, RunsItsSlabsOnOurKernels) {
  const PipelineRig rig(convolution("corr r2c 256 batch=2 from=250 filter=7 to=244"), true);
  const detail::Description& problem = rig.run.problem;
  const Options options = detail::on_a_gpu(quick_options(Mode::off));
  detail::Planner planner = detail::planner_for(options);
  const std::string words = "strategy=overlap-save length=32 blocks=3 lanes=2";
  const Recipe slab = planner.first_of_our_own({blocks_of(problem, words).slab_problem()});
  ASSERT_EQ(slab.word("strategy"), "block");
  const Recipe recipe = detail::with_part(Recipe::parse(words), "slab.", slab);
  detail::PlanCore plan(problem, planner.make(problem, recipe), options);
  plan.execute(rig.in(), rig.out(), 2, nullptr, &rig.operands());
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_TRUE(rig.holds_result());
}

TEST_F(OverlapSave, APinHoldsWhetherTheWholeFitsOrNot) {
  const PipelineRig rig(convolution("conv r2c 1024 from=1001 filter=7 to=1001+3"));
  const detail::Description other = detail::parse_description("conv r2c 1024 from=1000 filter=7");
  const std::string file = testing::TempDir() + "fftune-pins-" + std::to_string(getpid()) + ".db";
  const auto pinning = [&](std::size_t budget, Mode mode) {
    Options options = detail::on_a_gpu(limited_to(budget, mode));
    options.cache = file;
    return options;
  };
  const Options roomy = pinning(1 << 20, Mode::strict);
  detail::Planner planner = detail::planner_for(roomy);
  const Recipe recipe = in_blocks(rig.run.problem, "length=16 blocks=3 lanes=1", planner);
  detail::cache::Database(file, detail::cache::Access::write).write([&](detail::cache::Rows& rows) {
    const auto pin = [&](const detail::Description& problem, const Recipe& chosen) {
      rows.put(detail::cache_key(detail::tunable_for(problem, roomy)->key(), roomy.device),
               detail::cache::Pin{chosen.text(), 1});
    };
    pin(rig.run.problem, recipe);
    pin(other, planner.plain({other}));
  });
  for (const Options& options : {roomy, pinning(1 << 20, Mode::cache_only), pinning(4096, Mode::strict)}) {
    Plan plan(rig.run.pipeline(), options);
    EXPECT_EQ(plan.result().source, Source::pinned);
    EXPECT_EQ(plan.result().recipe, recipe);
    EXPECT_TRUE(rig.is_solved_by(plan));
  }
  EXPECT_THROW(Plan(rig.run.pipeline(), pinning(256, Mode::cache_only)), OutOfMemory);
  EXPECT_TRUE(is_in_blocks(Plan::dry_run(Pipeline::parse(other.text()), pinning(4096, Mode::off))));
  EXPECT_THROW(Plan(other.text(), pinning(4096, Mode::cache_only)), OutOfMemory);
  std::filesystem::remove(file);
}

TEST_F(OverlapSave, RunsOnLentScratchAndIsNoFamilysPlan) {
  detail::Families families;
  for (const char* batch : {"2", "3"}) {
    const Pipeline pipeline =
        Pipeline::parse(std::string("conv r2c 2048 from=2001 filter=7 filters=2 to=2001+3 batch=") + batch);
    Sized sized(families, pipeline, limited_to(8000, Mode::adaptive));
    EXPECT_TRUE(is_in_blocks(sized.result()));
    EXPECT_TRUE(sized.has_own_plan());
    EXPECT_TRUE(sized.is_solved());
  }
}

/// The centre of a real convolution of three axes, checked against plain sums at some of its elements.
void expect_centre(std::array<std::int64_t, 3> sizes, std::array<std::int64_t, 3> taps,
                   const std::string& text, const Options& options) {
  Dice dice(1);
  const auto noise = [&](const std::array<std::int64_t, 3>& shape) {
    Bytes bytes(shape[0] * shape[1] * shape[2] * sizeof(float));
    std::ranges::generate(std::span(reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float)),
                          [&] { return static_cast<float>(dice.real()); });
    return bytes;
  };
  const Bytes signal = noise(sizes);
  const Bytes filter = noise(taps);
  Plan plan(text, options);
  const GuardedArray in(signal.size(), plan.problem().in);
  const GuardedArray out(signal.size(), plan.problem().out);
  in.write(signal);
  out.write(signal);
  plan.set_filter(filter.data());
  plan.execute(in.data(), out.data());
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  const Bytes result = out.read();
  const std::int64_t terms = taps[0] * taps[1] * taps[2];
  const std::int64_t last = sizes[0] * sizes[1] * sizes[2] - 1;
  for (int probe = 0; probe < 100; ++probe) {
    const std::int64_t element = probe < 2 ? probe * last : dice.between(0, last);
    Number sum = 0;
    for (std::int64_t tap = 0; tap < terms; ++tap) {
      std::int64_t source = 0;
      bool is_inside = true;
      for (std::int64_t a = 2, step = 1, tap_step = 1; a >= 0; step *= sizes[a], tap_step *= taps[a--]) {
        const std::int64_t index = element / step % sizes[a] + (taps[a] - 1) / 2 - tap / tap_step % taps[a];
        is_inside = is_inside && index >= 0 && index < sizes[a];
        source += index * step;
      }
      if (is_inside) sum += read_element(signal, {}, source) * read_element(filter, {}, tap);
    }
    ASSERT_LT(std::abs(read_element(result, {}, element) - sum), 1e-5 * std::sqrt(terms)) << element;
  }
}

TEST_F(OverlapSave, RunsALongSignalAndALargeStackInLittleMemory) {
  const std::string line = "conv r2c 9437184 from=8388608 filter=257 to=8388608+128";
  const std::string stack =
      "conv r2c 120x2304x2304 from=100x2048x2048 filter=35x64x64 to=100x2048x2048+17,31,31 data=pageable";
  const Options small = limited_to(16 * detail::kMiB, Mode::tune);
  const Options large = limited_to(2048 * detail::kMiB, Mode::tune);
  EXPECT_TRUE(is_in_blocks(Plan::dry_run(Pipeline::parse(line), small)));
  EXPECT_TRUE(is_in_blocks(Plan::dry_run(Pipeline::parse(stack), large)));
  if (is_simulated()) {
    expect_centre({9, 20, 31}, {3, 4, 5},
                  "conv r2c 10x24x36 from=9x20x31 filter=3x4x5 to=9x20x31+1,1,2 data=pageable",
                  limited_to(30000));
    return;
  }
  expect_centre({1, 1, 1 << 23}, {1, 1, 257}, line, small);
  expect_centre({100, 2048, 2048}, {35, 64, 64}, stack, large);
  EXPECT_LE(peak_of(small), 16 * detail::kMiB);
  EXPECT_LE(peak_of(large), 2048 * detail::kMiB);
}

}  // namespace
}  // namespace fftune::test

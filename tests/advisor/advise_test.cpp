#include "advisor/advise.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "advisor/ask.hpp"
#include "advisor/batch.hpp"
#include "advisor/sizes.hpp"
#include "fft/kernels/lower/primes.hpp"
#include "graph/layout.hpp"

namespace fftune::detail::advisor {
namespace {

using fftune::advisor::Choice;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Shape = std::vector<std::int64_t>;

Request request_for(const char* problem, double max_change = 25) {
  Request request;
  request.problem = Problem::parse(problem);
  request.max_change = max_change;
  return request;
}

std::vector<Advice> recommended(const Request& request, std::optional<std::size_t> memory = {},
                                Library library = Library::cufft) {
  return advise(Question::recommend, request, {.library = library, .memory = memory});
}

const Advice& original_of(const std::vector<Advice>& rows) {
  return *std::ranges::find_if(rows, &Advice::original);
}

/// Its times come from a table by the first axis, and are 10 ms for any other.
class ScriptedTimer final : public LibraryTimer {
 public:
  explicit ScriptedTimer(std::initializer_list<std::pair<const std::int64_t, double>> times,
                         Library library = Library::cufft)
      : times_(times), library_(library) {}

  Library library() const override { return library_; }
  Key key(const Problem& problem) override { return {problem.text(), version}; }
  std::size_t least_workspace(const Problem& problem) override {
    return workspace_per_member * problem.batch;
  }
  std::optional<std::string> tuned_recipe(const Problem& problem, std::size_t /*limit*/) override {
    if (tuned.contains(problem.text())) return recipe;
    return screened.contains(problem.text()) ? std::optional<std::string>("brief") : std::nullopt;
  }

  Timed time(const Problem& problem, std::size_t workspace_limit, Effort effort) override {
    ++timings;
    const double ms = times_.contains(problem.shape[0]) ? times_.at(problem.shape[0]) : 10;
    if (ms <= 0) throw DeviceError("it would not launch", ms < 0);
    (effort == Effort::full ? tuned : screened).insert(problem.text());
    return {ms, 1, least_workspace(problem), is_busy ? std::nullopt : tuned_recipe(problem, workspace_limit)};
  }

  std::vector<Advice> find(const Request& request, std::size_t memory = std::size_t{1} << 40) {
    return advise(Question::find, request, {library_, this, memory});
  }

  std::string version = "1";
  std::size_t workspace_per_member = 0;
  int timings = 0;
  std::string recipe = "best";
  bool is_busy = false;
  std::set<std::string> tuned, screened;

 private:
  std::map<std::int64_t, double> times_;
  Library library_;
};

TEST(AdvisorLengths, ListsSmoothNumbers) {
  EXPECT_THAT(passes::smooth_numbers(2273, 2450, 7), ElementsAre(2304, 2352, 2400, 2401, 2430, 2450));
  EXPECT_EQ(factorise(std::int64_t{2048} * 729 * 625 * 7).prime_powers, 5);
  EXPECT_EQ(factorise(52329).largest_prime, 17443);
  EXPECT_EQ(factorise(4294967291).largest_prime, 4294967291);
}

void expect_within_limits(const Request& request, const Advice& row) {
  SCOPED_TRACE(request.problem.text() + " -> " + row.problem.text());
  const Shape& given = request.problem.shape;
  double ratio = 1;
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    const std::int64_t before = given[row.axis_order[axis]];
    const std::int64_t after = row.problem.shape[axis];
    EXPECT_TRUE(request.crop ? after <= before : after >= before);
    const bool is_fixed = std::ranges::count(request.fixed_axes, axis) > 0;
    EXPECT_TRUE(std::cmp_equal(row.axis_order[axis], axis) || (request.transpose && !is_fixed));
    EXPECT_TRUE(after == before || !is_fixed);
    ratio *= static_cast<double>(after) / static_cast<double>(before);
  }
  EXPECT_NEAR(row.change, (ratio - 1) * 100, 1e-9);
  EXPECT_LE(std::abs(row.change), request.max_change + 1e-9);
}

TEST(AdvisorSizes, PaddingNeverShrinksCroppingNeverGrowsAndAxesSwapOnlyIfAllowed) {
  std::mt19937 random(8);
  for (int i = 0; i < 60; ++i) {
    Request request = request_for("1", static_cast<double>(random() % 20));
    request.problem.shape.resize(1 + i % 3);
    for (std::int64_t& length : request.problem.shape) length = 1 + static_cast<std::int64_t>(random() % 900);
    request.crop = random() % 2 == 0;
    request.transpose = random() % 2 == 0;
    if (random() % 3 == 0) request.fixed_axes = {0};
    const auto rows = recommended(request, {}, i % 2 == 0 ? Library::cufft : Library::fftune);
    EXPECT_EQ(std::ranges::count_if(rows, &Advice::original), 1);
    EXPECT_LE(std::ssize(rows), request.count + 1);
    std::set<Shape> shapes;
    for (const Advice& row : rows) {
      expect_within_limits(request, row);
      EXPECT_TRUE(shapes.insert(row.problem.shape).second);
    }
  }
}

TEST(AdvisorSizes, SwapsALongAxisInwards) {
  Request request = request_for("16384x64", 0);
  EXPECT_EQ(recommended(request).size(), 1U);
  request.transpose = true;
  EXPECT_EQ(recommended(request).front().problem.shape, (Shape{64, 16384}));
  EXPECT_THAT(recommended(request).front().axis_order, ElementsAre(1, 0));
}

TEST(AdvisorSizes, LeavesAxesThatAreNotTransformed) {
  EXPECT_EQ(recommended(request_for("101x1021x13 axes=1 batch=100")).front().problem.shape,
            (Shape{101, 1024, 13}));
}

TEST(AdvisorSizes, AdmitsAChangeOfExactlyTheLimit) {
  ScriptedTimer engine({{1100, 1}});
  EXPECT_EQ(engine.find(request_for("1000", 10)).front().problem.shape, Shape{1100});
}

TEST(AdvisorSizes, MakesSquaresAndShowsTheOriginalLast) {
  Request request = request_for("1024x1000 batch=50");
  request.square = true;
  const auto rows = recommended(request);
  EXPECT_EQ(rows.front().problem.shape, (Shape{1024, 1024}));
  for (const Advice& row : rows)
    EXPECT_EQ(row.problem.shape[0] != row.problem.shape[1], &row == &rows.back());
  request.max_change = 1;
  EXPECT_THAT([&] { recommended(request); },
              ThrowsMessage<InputError>(HasSubstr("no square size lies within 1%")));
}

TEST(AdvisorSizes, KeepsASizeThatIsAlreadyBest) {
  for (const Library library : {Library::cufft, Library::fftune, Library::fftw}) {
    EXPECT_TRUE(recommended(request_for("4096 batch=1000"), {}, library).front().original);
    EXPECT_TRUE(recommended(request_for("512x512x512"), {}, library).front().original);
  }
}

TEST(AdvisorSizes, GivesTiesToTheSmallerChangeHoweverManyThereAre) {
  for (const char* problem : {"1001", "33x33"}) {
    Request request = request_for(problem, 60);
    request.crop = true;
    request.count = 1000;
    const std::vector<Advice> all = recommended(request, {}, Library::fftune);
    request.count = 3;
    const std::vector<Advice> first = recommended(request, {}, Library::fftune);
    for (std::size_t i = 0; i < 3; ++i) EXPECT_EQ(first[i].change, all[i].change) << problem;
  }
  Request request = request_for("1001");
  request.crop = true;
  EXPECT_THAT(recommended(request, {}, Library::fftune)[1].problem.shape, ElementsAre(1000));
}

TEST(AdvisorSizes, CountsBeyondThirtyTwoBits) {
  const auto rows = recommended(request_for("2039x2039x2039", 2), std::size_t{1} << 40);
  EXPECT_EQ(rows.front().problem.shape, (Shape{2048, 2048, 2048}));
  EXPECT_EQ(rows.front().data_bytes, std::size_t{1} << 37);
  EXPECT_EQ(recommended(request_for("4294967291")).front().problem.shape, Shape{4294967296});
  EXPECT_EQ(recommended(request_for("4194301x4194301")).front().problem.shape, (Shape{4194304, 4194304}));
}

TEST(AdvisorVariants, CombinesTheFiveChoices) {
  Request request = request_for("c2r f64 64 batch=4");
  EXPECT_EQ(variants_of(request).size(), 1U);
  request.batched = request.single_precision = request.forward = request.inplace = request.real =
      Choice::either;
  std::set<std::string> texts;
  for (const Problem& variant : variants_of(request)) texts.insert(variant.text());
  EXPECT_EQ(texts.size(), 32U);
  EXPECT_EQ(variants_of(request).front().text(), request.problem.text());
  request.batched = request.real = Choice::no;
  request.single_precision = request.inplace = Choice::yes;
  request.forward.reset();
  ASSERT_EQ(variants_of(request).size(), 1U);
  EXPECT_EQ(variants_of(request).front().text(), Problem::parse("c2c inverse 64 inplace").text());
}

TEST(AdvisorVariants, EachKeepsTheGivenSizeAmongItsCandidates) {
  Request request = request_for("c2r 1001");
  request.inplace = Choice::either;
  request.count = 5;
  const auto rows = recommended(request, {}, Library::fftune);
  EXPECT_EQ(rows.at(1).problem.text(), "c2r f32 1001 inplace");
  ScriptedTimer engine({{1021, 1}});
  request = request_for("1021");
  request.inplace = request.single_precision = Choice::either;
  EXPECT_EQ(std::ranges::count(engine.find(request), 0, &Advice::change), 4);
}

TEST(AdvisorVariants, EitherLeavesOutWhatCannotExistButADemandIsRefused) {
  for (const char* problem : {"1000 conv", "r2c 1000 corr"}) {
    Request request = request_for(problem);
    request.forward = request.batched = Choice::either;
    EXPECT_EQ(variants_of(request).size(), 1U);
    request.forward = Choice::no;
    EXPECT_THROW(recommended(request), InputError);
  }
  Request request = request_for("1000");
  request.batched = Choice::yes;
  EXPECT_THAT([&] { recommended(request); }, ThrowsMessage<InputError>(HasSubstr("needs batch=N")));
}

TEST(AdvisorVariants, RefusesRequestsThatMakeNoSense) {
  const auto refusal = [](const Request& request) { return [request] { recommended(request); }; };
  for (const char* text : {"8 batch=2 istrides=20,2", "8 batch=2 istrides=4,1", "8 batch=2 istrides=0,1"}) {
    EXPECT_THAT(refusal(request_for(text)), ThrowsMessage<InputError>(HasSubstr("packed"))) << text;
  }
  EXPECT_THAT(refusal(request_for("8 data=pinned")), ThrowsMessage<InputError>(HasSubstr("data=")));
  EXPECT_THAT(refusal(request_for("8", NAN)), ThrowsMessage<InputError>(HasSubstr("percentage")));
  Request request = request_for("8x8");
  request.fixed_axes = {2};
  EXPECT_THAT(refusal(request), ThrowsMessage<InputError>(HasSubstr("axis 2")));
}

TEST(AdvisorMemory, FindsTheLargestBatchOfAnyRisingCurve) {
  std::mt19937 random(9);
  for (int i = 0; i < 500; ++i) {
    const std::size_t slope = 1 + random() % 100;
    const std::size_t stride = 1 + random() % 64;
    const std::size_t jump = random() % 5000;
    const std::size_t limit = random() % 100000;
    const auto bytes_for = [&](std::int64_t batch) {
      return batch * slope + (batch + stride - 1) / stride * jump;
    };
    std::int64_t expected = 0;
    while (expected < 3000 && bytes_for(expected + 1) <= limit) ++expected;
    ASSERT_EQ(largest_batch(bytes_for, limit, 3000), expected) << "case " << i;
  }
}

TEST(AdvisorMemory, AsksLittleOfALinearCurve) {
  int calls = 0;
  EXPECT_EQ(largest_batch([&](std::int64_t batch) { return ++calls, 24 * batch; }, 1000000000, 1 << 30),
            41666666);
  EXPECT_LE(calls, 3);
}

TEST(AdvisorMemory, TakesAWorkSizeOfZeroAndLowersTheBatchToFit) {
  ScriptedTimer engine({{1024, 1}});
  const Request request = request_for("1024 batch=100", 0);
  Advice row = engine.find(request, 150 * 16384).front();
  EXPECT_EQ(row.failure, "");
  EXPECT_EQ(std::tuple(row.workspace_bytes, row.problem.batch, *row.max_batch, row.estimated),
            std::tuple(0U, 100, 150, false));
  engine.workspace_per_member = 16384;
  row = engine.find(request, 150 * 16384).front();
  EXPECT_EQ(std::tuple(row.data_bytes, row.problem.batch, *row.max_batch), std::tuple(75U * 16384, 75, 75));
}

TEST(AdvisorMemory, LabelsEstimatesAndSaysWhenNothingFits) {
  EXPECT_TRUE(recommended(request_for("1021"), 1 << 20).front().estimated);
  EXPECT_EQ(recommended(request_for("1021")).front().max_batch, std::nullopt);
  EXPECT_THAT([] { recommended(request_for("1021"), 1000); },
              ThrowsMessage<OutOfMemory>(HasSubstr("needs 16336 bytes, but 1000 are available")));
}

TEST(AdvisorFind, RanksByMeasurement) {
  const auto rows = ScriptedTimer({{1021, 12}, {1080, 3}, {1024, 4}}).find(request_for("1021 batch=8"));
  EXPECT_EQ(rows[0].problem.shape, Shape{1080});
  EXPECT_EQ(rows[1].problem.shape, Shape{1024});
  EXPECT_EQ(std::tuple(rows[0].batch_ms, rows[0].transform_ms, rows[0].gain), std::tuple(3, 0.375, 4));
  EXPECT_DOUBLE_EQ(rows[1].gflops, 5 * 1024 * 10 * 8 / 4e6);
  EXPECT_EQ(rows.size(), 11U);
  EXPECT_TRUE(rows.back().original);
}

TEST(AdvisorFind, GivesATieToTheSmallerChange) {
  EXPECT_EQ(ScriptedTimer({{1080, 3}, {1050, 3.02}}).find(request_for("1021")).front().problem.shape,
            Shape{1050});
  EXPECT_TRUE(ScriptedTimer({{1024, 9.95}}).find(request_for("1021")).front().original);
}

TEST(AdvisorFind, TimesTheNearestOfManyEqualSizes) {
  Request request = request_for("1001");
  request.crop = true;
  ScriptedTimer engine({{1001, 20}}, Library::fftune);
  EXPECT_THAT(engine.find(request).front().problem.shape, ElementsAre(1000));
}

TEST(AdvisorFind, ShowsAFailureAsARowButStopsWhenCudaIsLost) {
  const auto rows = ScriptedTimer({{1021, 0}}).find(request_for("1021"));
  EXPECT_EQ(original_of(rows).failure, "it would not launch");
  EXPECT_EQ(std::tuple(rows.front().failure, rows.front().gain), std::tuple("", 0));
  EXPECT_THROW(ScriptedTimer({{1024, -1}}).find(request_for("1021")), DeviceError);
}

TEST(AdvisorFind, GivesAWholeSweepOnlyToTheLeadersAndTheOriginal) {
  ScriptedTimer engine({{1080, 3}, {1024, 4}}, Library::fftune);
  engine.find(request_for("1021"));
  EXPECT_THAT(engine.tuned, ElementsAre("c2c f32 1021", "c2c f32 1024", "c2c f32 1080"));
}

TEST(AdvisorCache, TimesAgainOnlyWhatIsMissingOrStale) {
  ScriptedTimer engine({{512, 1}}, Library::fftune);
  Options options;
  options.device = kHostDevice;
  options.cache = ":memory:";
  const auto timings_made = [&](Mode mode) {
    options.mode = mode;
    engine.timings = 0;
    const auto rows = ask(Question::find, request_for("509"), options, engine);
    EXPECT_EQ(std::tuple(rows.front().batch_ms, original_of(rows).cached),
              std::tuple(1, engine.timings == 0));
    return engine.timings;
  };
  const int first = timings_made(Mode::off);
  EXPECT_EQ(timings_made(Mode::tune), first);
  EXPECT_EQ(timings_made(Mode::tune), 0);
  EXPECT_EQ(timings_made(Mode::strict), 0);
  EXPECT_EQ(timings_made(Mode::retune), first);
  engine.tuned.erase("c2c f32 509");
  EXPECT_EQ(timings_made(Mode::tune), 1);
  engine.version = "2";
  options.mode = Mode::cache_only;
  EXPECT_THAT(ask(Question::find, request_for("509"), options, engine).front().failure,
              HasSubstr("cache-only"));
  EXPECT_EQ(timings_made(Mode::tune), first);
}

TEST(AdvisorCache, KeepsATimingOnlyFromAQuietDeviceAndOnlyForItsRecipe) {
  ScriptedTimer engine({}, Library::fftune);
  Options options;
  options.device = kHostDevice;
  options.cache = ":memory:";
  const auto is_cached = [&] {
    return ask(Question::benchmark, request_for("307"), options, engine).front().cached;
  };
  engine.is_busy = true;
  EXPECT_FALSE(is_cached());
  engine.is_busy = false;
  EXPECT_FALSE(is_cached());
  EXPECT_TRUE(is_cached());
  engine.recipe = "one that a larger memory limit admits";
  EXPECT_FALSE(is_cached());
  EXPECT_TRUE(is_cached());
}

}  // namespace
}  // namespace fftune::detail::advisor

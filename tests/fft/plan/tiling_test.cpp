// Seeded properties of the tiling arithmetic.
#include "fft/strategies/tiles/tiling.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "fft/copy/view.hpp"
#include "fft/strategies/split/split.hpp"
#include "fft/strategies/table.hpp"
#include "support/reference.hpp"

namespace fftune::detail {
namespace {

class ProblemDice {
 public:
  explicit ProblemDice(std::uint64_t seed) : random_(seed) {}

  std::int64_t up_to(std::int64_t most) { return 1 + static_cast<std::int64_t>(random_() % most); }

  Problem problem() {
    Problem made;
    made.precision = Precision::f64;
    made.kind = static_cast<Kind>(up_to(3) - 1);
    made.batch = up_to(4);
    made.inplace = up_to(3) == 1;
    made.in = made.out = Location::pinned;
    for (std::int64_t axis = 0, rank = up_to(3); axis < rank; ++axis) {
      made.shape.push_back(up_to(6));
      if (up_to(2) == 1) made.axes.push_back(static_cast<int>(axis));
    }
    if (!made.inplace && up_to(2) == 1) made.istrides = strides(made, &Dim::ilength);
    if (!made.inplace && up_to(2) == 1) made.ostrides = strides(made, &Dim::olength);
    if (made.inplace && made.kind != Kind::c2c && !made.axes.empty())
      made.axes.back() = static_cast<int>(made.shape.size()) - 1;
    return canonical(made);
  }

  Tiling tiling(const Problem& problem) {
    const std::vector<int> dims = tileable_dims(problem);
    return {problem, dims[up_to(std::ssize(dims)) - 1], up_to(5)};
  }

 private:
  /// In any order, with gaps.
  std::vector<std::int64_t> strides(const Problem& problem, std::int64_t Dim::* length) {
    const std::vector<Dim> dims = dims_of(problem);
    std::vector<std::size_t> order(dims.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    std::vector<std::int64_t> made(dims.size());
    std::int64_t step = up_to(2);
    for (const std::size_t i : order) made[i] = std::exchange(step, step * dims[i].*length + up_to(2) - 1);
    return made;
  }

  std::mt19937_64 random_;
};

/// What any strategy does, by the reference.
void transform_on_host(Problem problem, std::int64_t batch, const std::byte* in, std::byte* out) {
  problem.batch = batch;
  const test::Values values = test::reference(problem, in);
  const std::size_t element = output_element_bytes(problem);
  Box box;
  for (const Dim& dim : dims_of(problem)) box.add(dim.olength, 0, dim.ostride);
  std::size_t next = 0;
  for_each_offset(box, [&](std::int64_t, std::int64_t to) {
    const std::complex<double> value(values[next++]);
    std::memcpy(out + to * element, &value, element);
  });
}

/// Through slabs, as data on the host goes.
void pipe_on_host(const Problem& problem, const Tiling& tiling, bool one_slab, const Views& sources,
                  const Views& sinks) {
  const Description slab = slab_problem(problem, tiling.dim(), tiling.width(), one_slab);
  test::Bytes in(slab.input_bytes());
  test::Bytes second(slab.output_bytes());
  std::byte* const out = one_slab ? in.data() : second.data();
  const auto copy = [](const View& from, const View& to) {
    if (const auto overlap = overlap_of(from, to)) copy_on_host(overlap->box, overlap->from, overlap->to);
  };
  for (std::int64_t index = 0; index < tiling.count(problem.batch); ++index) {
    const TileRange tile = tiling.at(index, problem.batch);
    for (const View& source : sources)
      copy(source, place_slab(view_of(slab, Side::input, in.data(), {}), tiling.dim(), tile));
    transform_on_host(problem_of(slab), tile.count, in.data(), out);
    for (const View& sink : sinks)
      copy(place_slab(view_of(slab, Side::output, out, {}), tiling.dim(), tile), sink);
  }
}

using Solver = std::function<void(const Problem&, std::byte* in, std::byte* out)>;

void expect_solved(const Problem& problem, const Solver& solve) {
  const test::Bytes original = test::random_input(problem);
  test::Bytes in = original;
  test::Bytes out(problem.output_bytes(), std::byte{0xff});
  std::byte* const result = problem.inplace ? in.data() : out.data();
  solve(problem, in.data(), result);
  ASSERT_LT(test::relative_error(problem, result, test::reference(problem, original.data())), 1e-14)
      << problem.text();
  if (problem.inplace) return;
  ASSERT_EQ(in, original) << problem.text();
  const std::vector<bool> mask = test::output_mask(problem);
  for (std::size_t i = 0; i < out.size(); ++i)
    ASSERT_TRUE(mask[i] || out[i] == std::byte{0xff}) << problem.text();
}

TEST(Tiling, CoversEverySliceOnce) {
  ProblemDice dice(1);
  for (int round = 0; round < 500; ++round) {
    const Problem problem = dice.problem();
    const Tiling tiling = dice.tiling(problem);
    const std::int64_t batch = dice.up_to(problem.batch);
    std::vector<int> visits(tiling.dim() == kBatchDim ? batch : batch * tiling.length());
    for (std::int64_t index = 0; index < tiling.count(batch); ++index) {
      const TileRange tile = tiling.at(index, batch);
      ASSERT_TRUE(tile.count >= 1 && tile.count <= tiling.width());
      ASSERT_TRUE(batch < problem.batch || std::ranges::count(tiling.widths(), tile.count) == 1);
      for (std::int64_t i = 0; i < tile.count; ++i)
        ++visits.at(tile.member * tiling.length() + tile.first + i);
    }
    ASSERT_EQ(std::ranges::count(visits, 1), visits.size()) << problem.text();
  }
}

TEST(Tiling, TilesInPlaceMakeTheWholeTransform) {
  ProblemDice dice(2);
  for (int round = 0; round < 200; ++round) {
    expect_solved(dice.problem(), [&](const Problem& problem, std::byte* in, std::byte* out) {
      const Tiling tiling = dice.tiling(problem);
      const Dim member = dims_of(problem)[kBatchDim];
      const Dim slice = dims_of(problem)[tiling.dim()];
      for (std::int64_t index = 0; index < tiling.count(problem.batch); ++index) {
        const TileRange tile = tiling.at(index, problem.batch);
        transform_on_host(
            problem_of(tile_problem(problem, tiling.dim(), tiling.width())), tile.count,
            in + (tile.member * member.istride + tile.first * slice.istride) * input_element_bytes(problem),
            out +
                (tile.member * member.ostride + tile.first * slice.ostride) * output_element_bytes(problem));
      }
    });
  }
}

TEST(Tiling, TilesThroughSlabsMakeTheWholeTransform) {
  ProblemDice dice(3);
  for (int round = 0; round < 400; ++round) {
    expect_solved(dice.problem(), [&](const Problem& problem, std::byte* in, std::byte* out) {
      const bool one_slab = dice.up_to(2) == 1;
      pipe_on_host(problem, dice.tiling(problem), one_slab, {view_of(problem, Side::input, in, {})},
                   {view_of(problem, Side::output, out, {})});
    });
  }
}

TEST(Split, TwoPassesMakeTheWholeTransform) {
  ProblemDice dice(4);
  int splits = 0;
  for (int round = 0; round < 1000; ++round) {
    Problem whole = dice.problem();
    whole.batch = 1;
    whole.norm = static_cast<Norm>(dice.up_to(4) - 1);
    if (!split_strategy().suits(whole)) continue;
    const Split split(whole);
    ++splits;
    expect_solved(whole, [&](const Problem& problem, std::byte* in, std::byte* out) {
      const std::int64_t resident = dice.up_to(split.columns() + 1) - 1;
      test::Bytes device(split.device_bytes(resident));
      const Views middle = split.middle(out, Location::pinned, device.data(), resident);
      const auto& [first, second] = split.passes();
      pipe_on_host(first, dice.tiling(first), dice.up_to(2) == 1, {view_of(problem, Side::input, in, {})},
                   middle);
      pipe_on_host(second, dice.tiling(second), dice.up_to(2) == 1, middle,
                   {view_of(problem, Side::output, out, {})});
    });
  }
  EXPECT_GT(splits, 300);
}

TEST(Split, KeepsAsManyColumnsAsFitAndNoMore) {
  ProblemDice dice(5);
  for (int round = 0; round < 300; ++round) {
    Problem problem = Problem::parse("1x1 data=pinned");
    problem.kind = static_cast<Kind>(dice.up_to(3) - 1);
    problem.shape.resize(1 + dice.up_to(2));
    for (std::int64_t& length : problem.shape) length = dice.up_to(3000);
    const Split split(problem);
    const auto all = static_cast<std::int64_t>(split.device_bytes(split.columns()));
    const std::size_t room = split.device_bytes(0) + dice.up_to(all + all / 4);
    const std::int64_t resident = split.resident_within(room);
    EXPECT_LE(split.device_bytes(resident), room) << problem.text();
    EXPECT_TRUE(resident == split.columns() || split.device_bytes(resident + 1) > room) << problem.text();
    EXPECT_LE(split.budget_for_passes(room), room);
  }
}

TEST(Split, ItsRecipeHoldsThoseOfThePasses) {
  const Split split(Problem::parse("c2r 100x100 data=pinned"));
  const Recipe whole = split.recipe({Recipe::parse("tile=8"), Recipe::parse("tile=2 streams=3")}, 5);
  EXPECT_EQ(whole.text(), "strategy=split resident=5 columns.tile=8 rows.tile=2 rows.streams=3");
  EXPECT_EQ(split.pass_recipe(whole, 1).text(), "tile=2 streams=3");
}

TEST(Tiling, ASampleIsWithinItsLimitAndHasTheSameTiles) {
  for (const char* text :
       {"4096 batch=1000000", "52329x52329 axes=0 inplace data=pinned", "r2c 999x999x999 axes=1,2 batch=3"}) {
    const Problem problem = Problem::parse(text);
    const int dim = tile_dim(problem, 8 << 20);
    const Description sample = sample_of(problem, dim, 100'000'000);
    EXPECT_LE(array_bytes(sample), 100'000'000) << text;
    EXPECT_GT(array_bytes(sample), 90'000'000) << text;
    EXPECT_EQ(slab_problem(sample, dim, 4, false).text(), slab_problem(problem, dim, 4, false).text());
  }
}

}  // namespace
}  // namespace fftune::detail

#pragma once

// Runs pipelines in our own kernels under the emulator, and compares them with the reference.

#include <gmock/gmock.h>

#include <optional>
#include <random>

#include "devices.hpp"
#include "emulator/emulator.hpp"
#include "fft/kernels/lower/folding.hpp"
#include "fft/kernels/lower/primes.hpp"
#include "fft/kernels/lower/reduction.hpp"
#include "fft/kernels/search/search.hpp"
#include "fftune/error.hpp"
#include "graph/members.hpp"
#include "problem/pipeline_access.hpp"
#include "support/random_pipeline.hpp"

namespace fftune::test {

struct FusedRun {
  PipelineCase data;
  Recipe recipe;
};

inline Bytes spectra_of(const PipelineCase& run) {
  if (!has_signal_filter(run.problem)) return run.filter;
  PipelineCase forward;
  forward.problem = filter_problem(run.problem);
  forward.draft = draft_of(forward.problem);
  forward.input = run.filter;
  return reference_output(forward);
}

inline std::vector<Bytes> emulate(const Emulator& emulator, std::size_t index, const PipelineCase& run,
                                  std::int64_t batch) {
  const bool inplace = run.problem.inplace;
  std::vector<Bytes> outputs = blank_outputs(run);
  Emulator::Arrays arrays{
      run.input,    inplace ? Bytes() : outputs[0],      spectra_of(run), run.arrays, run.scalars,
      &run.problem, {outputs.begin() + 1, outputs.end()}};
  emulator.run(index, arrays, batch);
  EXPECT_TRUE(inplace || arrays.in == run.input) << "the input changed";
  outputs[0] = inplace ? arrays.in : arrays.out;
  std::ranges::copy(arrays.more_outputs, outputs.begin() + 1);
  return outputs;
}

inline void expect_all_match(const std::vector<FusedRun>& runs) {
  std::vector<passes::Program> programs;
  for (const auto& [data, recipe] : runs) programs.push_back(passes::program_of(data.problem, recipe, kH100));
  const Emulator emulator(std::move(programs));
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const PipelineCase& data = runs[i].data;
    SCOPED_TRACE(data.description() + "\nby " + runs[i].recipe.text());
    EXPECT_EQ(mismatch(data, emulate(emulator, i, data, data.problem.batch())), "");
    const std::int64_t part = granule_of(data.problem, detail::kBatchDim);
    if (part < data.problem.batch()) {
      EXPECT_EQ(mismatch(data, emulate(emulator, i, data, part), part), "");
    }
  }
}

/// Any legal recipe, and not only those that the search would take for such small problems.
class RandomRecipes {
 public:
  using Leg = passes::Leg;

  explicit RandomRecipes(std::uint64_t seed) : random_(seed) {}

  enum class With { anything, twins, a_join, a_split_plane };

  std::optional<Recipe> draw(const detail::Description& problem, With with = With::anything) {
    for (int attempt = 0; attempt < 200; ++attempt) {
      try {
        passes::Design design{route_for(problem), {}};
        if (with == With::twins) design.route.front() = {Leg::Kind::twins};
        if (with == With::a_split_plane) split_a_plane(problem, design.route);
        for (const passes::Pass& pass : schedule_of(problem, design.route).passes) {
          design.variants.push_back(variant_for(pass));
        }
        if (with == With::a_join) join_some(design.variants);
        passes::program_of(problem, recipe_of(design), kH100);
        if (design.variants.size() <= 5) return recipe_of(design);
      } catch (const InputError&) {
        continue;
      }
    }
    return std::nullopt;
  }

 private:
  int below(std::size_t end) { return static_cast<int>(random_() % end); }

  void join_some(std::vector<passes::Variant>& variants) {
    if (variants.size() == 1) throw InputError("nothing to join");
    const std::size_t first = below(variants.size() - 1);
    const auto joined = std::span(variants).subspan(first, 2 + below(variants.size() - first - 1));
    const int block = std::ranges::max(joined, {}, &passes::Variant::block).block;
    const int lag = 1 + below(4);
    for (passes::Variant& variant : joined) {
      variant.block = block;
      variant.resident = variant.stripes = 1;
      variant.lag = lag;
    }
    joined.front().lag = 0;
    joined.front().group = 1 + below(2);
  }

  void split_a_plane(const detail::Description& problem, passes::Route& route) {
    const auto plane = std::ranges::find(route, Leg::Kind::plane, &Leg::kind);
    if (plane == route.end() || plane->across < 0) throw InputError("no plane");
    const auto length = static_cast<int>(problem.fft().shape[plane->across]);
    const std::vector<std::int64_t> parts = passes::divisors(length);
    if (parts.size() < 3) throw InputError("no pieces");
    const auto first = static_cast<int>(parts[1 + below(parts.size() - 2)]);
    plane->pieces = {first, length / first};
  }

  Leg leg_for(int length) {
    const std::vector<std::int64_t> parts = passes::divisors(length);
    const auto first = static_cast<int>(parts[below(parts.size())]);
    switch (below(8)) {
      case 0:
      case 1:
        return {Leg::Kind::plane};
      case 2:
      case 3:
        return first > 1 && first < length ? Leg{Leg::Kind::split, {first, length / first}} : Leg{};
      case 4:
        return {Leg::Kind::bluestein, {8, (length + 3) / 4}};
      case 5:
        return first % 2 == 0 && first < length ? Leg{Leg::Kind::line, {first, length / first}} : Leg{};
      default:
        return {};
    }
  }

  passes::Route route_for(const detail::Description& problem) {
    passes::Route route;
    for (std::vector<int> axes = detail::axes_of(problem.fft()); !axes.empty();) {
      const int axis =
          route.empty() && detail::has_real_signal(problem.fft()) ? axes.back() : axes[below(axes.size())];
      std::erase(axes, axis);
      std::int64_t length = problem.fft().shape[axis];
      if (detail::is_cosine(problem.fft()))
        length = passes::folding_of(detail::cosine_of(problem.fft()), length).length;
      route.emplace_back(leg_for(static_cast<int>(length))).axis = axis;
      if (route.back().kind != Leg::Kind::plane || axes.empty()) continue;
      std::erase(axes, route.back().across = axes[below(axes.size())]);
    }
    if (passes::run_of(problem).length == 1) return route;
    if (below(2) == 0) {
      route.push_back({Leg::Kind::reduce});
      return route;
    }
    const std::int64_t span = passes::reduced_span(problem);
    std::vector<int>& turns = route.emplace_back(Leg{Leg::Kind::reduce, {1 + below(span)}}).pieces;
    for (std::int64_t left =
             passes::run_of(problem).length / span * kernels::ceil_div<std::int64_t>(span, turns[0]);
         left > 1;) {
      turns.push_back(2 + below(left - 1));
      left = kernels::ceil_div<std::int64_t>(left, turns.back());
    }
    return route;
  }

  passes::Variant variant_for(const passes::Pass& pass) {
    const std::int64_t run = std::max(pass.fusion.run.length, 1);
    const std::vector<passes::RankedVariant> offered = promising_variants(
        pass, kH100, {.ept = {}, .fpb = {run, 2 * run, 3 * run, 8 * run}, .block = {}, .grid = {}}, 6);
    if (offered.empty()) throw InputError("no variant");
    passes::Variant variant = offered[below(offered.size())].variant;
    variant.stage_in = below(5) == 0;
    variant.stage_out = below(5) == 0;
    variant.streaming = below(3) == 0;
    variant.wide = below(4) == 0;
    variant.ahead = below(6) == 0 ? 1 : 0;
    if (below(4) == 0) variant.cluster = 2;
    variant.async = variant.cluster > 1 && below(3) != 0;
    if (below(6) == 0) variant.grid = 2 * variant.cluster;
    if (pass.pipeline) variant.stripes = 1 + below(3);
    return variant;
  }

  std::mt19937_64 random_;
};

inline std::uint64_t first_seed(int group) { return 1000 * GTEST_FLAG_GET(random_seed) + 100 * group; }

/// Of the pipelines that our kernels take.
template <class Draw>
void expect_most_match(Draw draw, std::uint64_t first, std::size_t count,
                       RandomRecipes::With with = RandomRecipes::With::anything) {
  const std::size_t most_draws = (with == RandomRecipes::With::anything ? 4 : 100) * count;
  std::vector<FusedRun> runs;
  for (std::uint64_t seed = first; runs.size() < count; ++seed) {
    ASSERT_LT(seed, first + most_draws) << "too many are declined";
    PipelineCase data = draw(seed, {.expressions = true});
    if (auto recipe = RandomRecipes(seed).draw(data.problem, with))
      runs.push_back({std::move(data), *recipe});
  }
  expect_all_match(runs);
}

inline Recipe suggested_for(const detail::Description& problem) {
  const passes::Search search(problem, kH100, {});
  const std::vector<Recipe> single = search.first_recipes(true);
  return single.empty() ? search.first_recipes(false).at(0) : single[0];
}

}  // namespace fftune::test

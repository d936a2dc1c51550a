#pragma once

#include <vector>

#include "fft/planner.hpp"
#include "fft/strategies/table.hpp"
#include "fftune/problem.hpp"

namespace fftune::test {

/// Small problems that between them use every word of the problem language but `data=`.
inline std::vector<Problem> contract_problems() {
  return Problem::parse_list(R"(
    c2c 1 batch=3
    c2c 137 batch=7 inplace
    c2c f64 60 batch=5 inverse norm=backward
    c2c 24x20 batch=3 norm=ortho
    c2c 6x10x8 batch=2 inplace
    c2c 48x36 axes=0 batch=3
    c2c 20x18x33 axes=1 inplace
    c2c 3x16x5 axes=1
    c2c 12x10x16 axes=0,1 batch=2
    c2c 32 batch=5 istrides=70,2 ostrides=1,7
    c2c 17x18 batch=2 istrides=400,1,19 ostrides=500,21,1 norm=forward
    r2c 1 batch=2
    r2c 251 batch=9
    r2c 64 batch=6 inplace norm=ortho
    r2c f64 7x9x5 batch=3
    r2c 10x15 batch=3 inplace
    r2c 18x20 axes=0 batch=2
    r2c 9x4x11 axes=0,2
    r2c 21 batch=4 istrides=25,1 ostrides=13,1
    c2r 2 batch=3
    c2r 64 batch=5
    c2r 35 batch=6 overwrite
    c2r f64 12x10 batch=3 norm=backward
    c2r 6x5x9 batch=2 inplace
    c2r 8x6x4 overwrite
    c2r 16x17 axes=0 batch=2
    c2r 12 batch=4 istrides=15,2 ostrides=37,3
    conv 48 batch=5
    corr f64 9x10 batch=3 inplace
    conv r2c 45 batch=4
    corr r2c 8x12 batch=3 inplace
    conv 16x20 axes=0 batch=2
    c2c 3x4x2x6 batch=2 inverse norm=backward
    r2c 2x3x2x2x3x2x4 batch=2 inplace
    c2r f64 3x2x5x6 batch=3 norm=ortho
    dct1 9x6 batch=2 norm=ortho
    dct2 12x10 batch=3 inplace
    dct2 f64 7x4x9 axes=0,2 inverse norm=ortho
    dct4 21 batch=4 istrides=50,2
    dst1 f64 15 batch=3 inverse
    dst3 16x5 axes=0 batch=2 norm=forward
    dst4 4x3x2x6 batch=2
  )");
}

/// Those of the table that do the arithmetic of a problem on the device.
inline std::vector<const detail::Strategy*> innermost_strategies() {
  std::vector<const detail::Strategy*> found;
  for (const detail::Strategy* strategy : detail::all_strategies()) {
    if (strategy->words().empty() && strategy->suits(Problem::parse("8"))) found.push_back(strategy);
  }
  return found;
}

/// Of the small problems of the contract. A strategy that is not named here must offer for all of them.
inline bool should_offer(const detail::Strategy& strategy, const detail::Description& description) {
  const Problem problem = problem_of(description);
  const std::vector<int> axes = detail::axes_of(problem);
  if (strategy.name() == "passes") return axes.size() > 1;
  const bool is_cosine = detail::is_cosine(problem);
  const bool has_odd_real_rows =
      (detail::has_real_signal(problem) || is_cosine) && problem.shape[axes.back()] % 2 != 0;
  const bool has_planes = !is_cosine || detail::cosine_of(problem).type / 2 == 1;
  return strategy.name() != "block" || axes.size() == 1 ||
         (axes.size() == 2 && has_planes && !has_odd_real_rows);
}

/// What a strategy offers. Where cuFFT does not suit, the baseline around it stands in.
inline detail::Offer offer_of(const detail::Strategy& strategy, const detail::Description& problem,
                              detail::Planner& planner) {
  return strategy.suits(problem) ? strategy.offer({problem}, planner)
                                 : detail::Offer{{planner.plain({problem})}};
}

}  // namespace fftune::test

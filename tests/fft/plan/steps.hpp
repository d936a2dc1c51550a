#pragma once

// Small pipelines with the forms of whole steps of applications. Their totals are long enough to be shared
// among lanes, which those of random ones seldom are.

#include <string>
#include <vector>

#include "fftune/pipeline.hpp"

namespace fftune::test {

/// Four outputs of the same runs.
inline Pipeline matching(int width = 10, int batch = 80, int run = 40) {
  const auto over_runs = [run](const std::string& how) {
    return "reduce=" + how + ":" + std::to_string(run);
  };
  return Pipeline::parse("conv r2c 12x" + std::to_string(width) + " from=4x4 batch=" + std::to_string(batch) +
                         " " + over_runs("max"))
      .array("image", "c64", {12, width / 2 + 1})
      .array("best", "f32", {12, width})
      .spectrum("conj(x) * image")
      .after("x - best")
      .output("which", over_runs("argmax"))
      .output("sum", over_runs("sum"))
      .output("squares", over_runs("sum"), "x * x");
}

inline Pipeline resynthesis() {
  return Pipeline::parse("c2r 21x32 axes=1 batch=3 norm=backward oshape=100 pad=reflect")
      .array("window", "f32", {32})
      .array("envelope", "f32", {100})
      .store("x * window")
      .at("5 * i0 + i1 - 16")
      .after("x * envelope");
}

/// It gathers, mixes between the transforms, and scatters a sum over modes.
inline Pipeline patches(bool is_deterministic) {
  return Pipeline::parse(is_deterministic ? "conv 5x3x8x6 axes=2,3 batch=2 oshape=9x11 deterministic"
                                          : "conv 5x3x8x6 axes=2,3 batch=2 oshape=9x11")
      .array("object", "c64", {9, 11})
      .array("row", "i64", {5, 1, 1, 1})
      .array("column", "i64", {5, 1, 1, 1})
      .load("x * object[row + i2, column + i3]")
      .spectrum("x - 0.5f * x[(i1 + 1) % 3, i2, i3]")
      .at("row + i2, column + i3");
}

/// A matrix over the bins of reflected frames, the peak of each frame, and the power of them all.
inline Pipeline features() {
  return Pipeline::parse("r2c 19x128 axes=1 batch=2 ishape=700 pad=reflect real_output matrix=bank")
      .array("bank", "f32", {65, 7})
      .load("x[40 * i0 + i1 - 64]")
      .store("norm(x)")
      .after("x * 0.5f + 1")
      .output("peak", "real_output reduce=argmax over=1", "norm(x)")
      .output("power", "real_output reduce=sum over=0,1", "norm(x)");
}

inline std::vector<Pipeline> whole_steps() {
  return {matching(), resynthesis(), patches(false), patches(true), features()};
}

}  // namespace fftune::test

#pragma once

// Small forms of real programs' steps, each with a recipe of our kernels, for the emulator and the GPU.

#include <string>
#include <vector>

#include "../plan/steps.hpp"

namespace fftune::test {

struct FusedStep {
  Pipeline pipeline;
  std::string recipe;
};

inline constexpr const char* kLineOf20 = "strategy=block fft=5x4 ept=5 fpb=3 block=32";

inline std::vector<FusedStep> steps_on_frames() {
  const auto frames = [&](const std::string& more, const char* read) {
    return Pipeline::parse("r2c 13x40 axes=1 batch=2 ishape=192 pad=reflect " + more)
        .array("w", "f32", {40})
        .load(read);
  };
  const char* even = "x[16 * i0 + i1 - 20] * w";
  const char* odd = "x[15 * i0 + i1 - 19] * w";
  return {
      // Mel features. Each of the two blocks takes several tiles.
      {frames("real_output matrix=bank", even)
           .array("bank", "f32", {21, 11})
           .store("norm(x)")
           .after("log10(fabs(x) + 100)"),
       "strategy=block fft=5x4 ept=5 fpb=7 block=32 grid=2"},
      // A complex product, beside the bins themselves.
      {frames("", odd).array("bank", "f16", {21, 37}).output("bands", "matrix=bank"), kLineOf20},
      // A mean over the frames, in two passes.
      {frames("real_output reduce=sum over=0", odd).store("norm(x)").after("x / 13 + i1"),
       "strategy=passes route=line,reduce:4x4 fft1=5x4 ept1=5 fpb1=2 block1=32 fft2=1 ept2=1 fpb2=32 "
       "block2=32"},
      // What each frame's spectrum comes to.
      {frames("real_output reduce=sum over=1", even)
           .store("abs(x) * i1")
           .after("sqrt(x)")
           .output("peak", "real_output reduce=argmax over=1", "norm(x)")
           .output("least", "real_output reduce=min over=1", "norm(x)"),
       kLineOf20},
      // Each image's peak, where a member has more items than one level of merging takes.
      {Pipeline::parse("c2r 12x16 batch=3 reduce=argmax over=0,1").output("height", "reduce=max over=0,1"),
       "strategy=block route=plane fft=4x2,4x3 ept=4 fpb=2 block=64"},
      // A gate between an STFT and its inverse. The blocks' stretches start inside the signals.
      {frames("conv oshape=192", odd)
           .array("cover", "f32", {192})
           .spectrum("x * norm(x)")
           .store("x * w")
           .at("15 * i0 + i1 - 19")
           .after("x * cover"),
       std::string(kLineOf20) + " grid=3"},
      // Frames that abut, of which the last is cut short. Then the same with an odd end, and for patches.
      {Pipeline::parse("c2r 5x40 axes=1 batch=2 oshape=190").at("40 * i0 + i1"), kLineOf20},
      {Pipeline::parse("c2r 5x40 axes=1 batch=2 to=30+6 oshape=147 otype=f16")
           .at("30 * i0 + i1")
           .store("x * i0"),
       kLineOf20},
      {Pipeline::parse("2x3x12x16 axes=2,3 oshape=20x45").at("12 * i0 + i2, 16 * i1 + i3"),
       "strategy=passes route=line,line fft1=4x4 ept1=4 fpb1=4 block1=32 fft2=4x3 ept2=4 fpb2=4 block2=32"},
      // Overlap-add of complex frames, of which a tile holds fewer than overlap.
      {Pipeline::parse("2x19x20 axes=2 batch=2 oshape=2x70").at("i0, 3 * i1 + i2"),
       "strategy=block fft=5x4 ept=5 fpb=2 block=32 grid=7"},
      // The gradient of a centred STFT, whose ends fold. Then a short signal that wraps, in double precision.
      {Pipeline::parse("c2r 13x40 axes=1 batch=2 oshape=192 pad=reflect").at("16 * i0 + i1 - 20"),
       std::string(kLineOf20) + " grid=3"},
      {Pipeline::parse("f64 5x20 axes=1 batch=2 oshape=23 pad=wrap").at("5 * i0 + i1 - 9").store("x * i1"),
       kLineOf20},
      // Frames that end before their signal does. Then ones that leave its start and most of it out.
      {Pipeline::parse("c2r 6x40 axes=1 batch=2 oshape=201 otype=f16").at("16 * i0 + i1 - 3").after("x + 1"),
       std::string(kLineOf20) + " grid=3"},
      {Pipeline::parse("c2r 4x40 axes=1 batch=2 oshape=300").at("16 * i0 + i1 + 7"), kLineOf20},
  };
}

inline std::vector<FusedStep> steps_across_members() {
  const std::string rows =
      "fft1=8 ept1=8 fpb1=4 block1=32 fft2=4x3 ept2=4 fpb2=4 block2=32 fft3=8 ept3=8 fpb3=4 block3=32";
  return {
      // Template matching, with a run's members in turn and then abreast.
      {matching(16, 12, 4), "strategy=passes route=line,line,reduce:4 ahead3=1 " + rows},
      {matching(16, 12, 4), "strategy=passes route=line,line,reduce ahead3=1 " + rows},
      // More runs abreast: of centred coils, with a last tile that is not full, and of an odd crop.
      {Pipeline::parse("inverse 3x20 axes=1 batch=5 shift=both real_output reduce=sum:3")
           .store("norm(x) * (b + i1)"),
       "strategy=block route=line,reduce fft=5x4 ept=5 fpb=6 block=32"},
      {Pipeline::parse("c2r 2x3x200 axes=2 batch=2 to=171+5 reduce=argmax over=0")
           .output("all", "to=171+5", "x * i0"),
       "strategy=block route=line,reduce fft=10x10 ept=10 fpb=2 block=32 grid=2"},
      // Ptychography: patches are gathered, their modes summed, and the sums scattered.
      {Pipeline::parse("conv 5x3x12x8 axes=2,3 oshape=20x17")
           .array("object", "c64", {20, 17})
           .array("row", "i64", {5, 1, 1, 1})
           .array("column", "i64", {5, 1, 1, 1})
           .load("x * object[row % 16 + i2, column % 16 + i3]")
           .spectrum("x * 2")
           .at("row % 16 + i2, column % 16 + i3"),
       "strategy=passes route=line,line,reduce:3 " + rows},
      // Cross products, of spectra and of real fields.
      {Pipeline::parse("r2c 3x40 axes=1 batch=2")
           .array("v", "f32", {2, 3, 40})
           .load("x[(i0 + 1) % 3, i1] * v[(i0 + 2) % 3, i1] + x[i0 - 1, i1]"),
       kLineOf20},
      {Pipeline::parse("c2r f64 3x40 axes=1 batch=2 from=13")
           .array("k", "f64", {3, 13})
           .load("k[(i0 + 1) % 3, i1] * x[(i0 + 2) % 3, i1] - k[(i0 + 2) % 3, i1] * x[(i0 + 1) % 3, i1]"),
       kLineOf20},
      // Planar input, and a sum over coils that are not the innermost members.
      {Pipeline::parse("3x2x20 axes=2 batch=2 real_input reduce=sum over=0")
           .array("im", "f32", {3, 2, 20})
           .load("complex(x, im)"),
       std::string(kLineOf20) + " route=line,reduce:3"},
  };
}

/// They read the results of other members.
inline std::vector<FusedStep> steps_that_mix() {
  const auto whitened = [](const std::string& words) {
    return Pipeline::parse("conv " + words + " axes=1 batch=3 filter=signal")
        .spectrum("x * 0.5f + x[2 - i0, i1] * i1 - conj(x[i0 + 1, i1])");
  };
  const std::string columns = " fft2=4x3 ept2=4 fpb2=4 block2=64";
  return {
      // Between the transforms: of complex lines, of real ones in each way, and of a prime length.
      {whitened("3x20"), "strategy=block fft=5x4 ept=5 fpb=2 block=32"},
      {whitened("r2c 3x40"), "strategy=block fft=5x4 ept=10 fpb=2 block=32"},
      {whitened("r2c 3x40"), "strategy=block fft=5x4 ept=10 fpb=2 block=32 paired=1"},
      {whitened("r2c f64 3x23"), "strategy=block fft=rader23:11x2 ept=11 fpb=2 block=32"},
      // The projection of a vector field, in the pass over its columns.
      {Pipeline::parse("r2c 3x12x16 axes=1,2 batch=2 norm=ortho")
           .array("k", "f32", {3, 12, 9})
           .store("x - k * (k[0, i1, i2] * x[0, i1, i2] + k[1, i1, i2] * x[1, i1, i2])"),
       "strategy=passes route=line,line fft1=8 ept1=8 fpb1=4 block1=32" + columns},
      // A cross product of real fields, and their cross-spectra summed over another axis.
      {Pipeline::parse("c2r 3x40 axes=1 batch=5 to=33+2")
           .store("x[(i0 + 1) % 3, i1] * x[(i0 + 2) % 3, i1]")
           .output("own", "to=33+2"),
       "strategy=block fft=5x4 ept=10 fpb=2 block=32"},
      {Pipeline::parse("inverse 2x6x20 axes=2 batch=2 reduce=sum over=1").store("x * conj(x[0, i1, i2])"),
       "strategy=block route=line,reduce:6 fft=5x4 ept=5 fpb=2 block=32"},
  };
}

inline std::vector<FusedStep> fused_steps() {
  std::vector<FusedStep> all = steps_on_frames();
  for (FusedStep& step : steps_across_members()) all.push_back(std::move(step));
  for (FusedStep& step : steps_that_mix()) all.push_back(std::move(step));
  return all;
}

/// Each is one kernel, whose blocks have several warps.
inline std::vector<Pipeline> fused_steps_at_real_lengths() {
  return {
      Pipeline::parse("r2c 101x400 axes=1 batch=3 ishape=16000 pad=reflect real_output matrix=bank")
          .array("w", "f32", {400})
          .array("bank", "f32", {201, 80})
          .load("x[160 * i0 + i1 - 200] * w")
          .store("norm(x)"),
      Pipeline::parse("conv r2c 63x510 axes=1 batch=3 ishape=8000 pad=reflect oshape=8000")
          .array("w", "f32", {510})
          .load("x[128 * i0 + i1 - 255] * w")
          .spectrum("x * i1")
          .store("x * w")
          .at("128 * i0 + i1 - 255"),
      Pipeline::parse("c2r 90x2048 axes=1 batch=2 oshape=5696")
          .array("cover", "f32", {5696})
          .at("64 * i0 + i1 - 1024")
          .after("x * cover"),
      Pipeline::parse("c2r 63x1024 axes=1 batch=3 oshape=16000 pad=reflect").at("256 * i0 + i1 - 512"),
      Pipeline::parse("conv r2c 3x2048 axes=1 batch=37")
          .spectrum("x[(i0 + 1) % 3, i1] - x * i0")
          .store("x * x[0, i1]"),
      Pipeline::parse("c2r 2880 batch=296 reduce=max:8").output("which", "reduce=argmax:8"),
      Pipeline::parse("r2c 4096 batch=37 real_output reduce=argmax over=0")
          .store("norm(x)")
          .output("sum", "real_output reduce=sum over=0", "abs(x)"),
  };
}

}  // namespace fftune::test

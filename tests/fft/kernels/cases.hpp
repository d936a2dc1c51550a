#pragma once

// Recipes that between them reach every method, port and handoff of the kernels.

#include "fftune/recipe.hpp"

namespace fftune::test {

struct KernelCase {
  const char* problem;
  const char* recipe;  ///< without its strategy
};

inline constexpr KernelCase kLineCases[] = {
    {"1 batch=40", "fft=1 ept=1 fpb=32 block=32"},
    {"f64 61 batch=3 inverse norm=backward", "fft=61 ept=61 fpb=2 block=32 stage_in=1 stage_out=1"},
    {"4096 batch=2 inplace", "fft=16x16x16 ept=16 fpb=1 block=256"},
    {"f64 2520 batch=5 norm=ortho", "fft=7x9x5x8 ept=27 fpb=2 block=192 stored_twiddles=1 grid=2"},
    {"1728 batch=3", "fft=64x27 ept=64 fpb=2 block=64 streaming=1 ahead=1"},
    {"137 batch=19 inplace", "fft=rader137:17x8 ept=18 fpb=16 block=128 stage_in=1 stage_out=1"},
    {"f64 1021 batch=2 inverse", "fft=rader1021:17x6x10 ept=16 fpb=1 block=64"},
    {"4093 batch=2", "fft=bluestein4093:32x16x16 ept=32 fpb=1 block=256"},
    {"f64 113 batch=5 inverse", "fft=bluestein113:15x15 ept=15 fpb=4 block=64 reuse=1"},
    {"17 batch=3", "fft=bluestein17:32 ept=32 fpb=4 block=32"},
    {"3838 batch=3", "fft=38,rader101:10x10 ept=30 fpb=1 block=128"},
    {"502 batch=5", "fft=rader251:25x10,2 ept=16 fpb=2 block=64 stage_in=1"},
    {"753 batch=2 inplace", "fft=3,rader251:10x25 ept=4 fpb=1 block=64 cluster=3 stage_out=1"},
    {"4096 batch=3", "fft=8x8,16x4 ept=16 fpb=1 block=64 cluster=4 grid=8"},
    {"f64 45 batch=7", "fft=9,5 ept=9 fpb=2 block=32 cluster=4 grid=4 async=1"},
    {"100x37 axes=0 batch=2", "fft=10x10 ept=10 fpb=16 block=160 wide=1 overlap=1"},
    {"12 batch=7 istrides=1,7 ostrides=30,2", "fft=4x3 ept=4 fpb=4 block=32"},
};

inline constexpr KernelCase kRealCases[] = {
    {"r2c 2 batch=3", "fft=1 ept=2 fpb=4 block=32"},
    {"r2c 512 batch=5 inplace", "fft=16x16 ept=16 fpb=2 block=32"},
    {"c2r f64 70 batch=5 norm=backward", "fft=7x5 ept=7 fpb=4 block=32"},
    {"r2c 251 batch=9 inplace", "fft=rader251:25x10 ept=25 fpb=4 block=64 stage_in=1 stage_out=1"},
    {"c2r f64 251 batch=3", "fft=bluestein251:25x20 ept=25 fpb=2 block=64"},
    {"r2c 3838 batch=2", "fft=19,rader101:10x10 ept=20 fpb=1 block=96"},
    {"c2r 3838 batch=2 inplace", "fft=rader101:10x10,19 ept=20 fpb=1 block=96"},
    {"r2c 30x5 axes=0 batch=2", "fft=5x3 ept=5 fpb=8 block=32"},
    {"r2c 20 batch=3 istrides=21,1", "fft=10 ept=10 fpb=2 block=32"},
};

inline constexpr KernelCase kPlaneCases[] = {
    {"24x36 batch=3 inverse", "route=plane fft=6x6,8x3 ept=8 fpb=2 block=224"},
    {"64x64 batch=2 inplace", "route=plane fft=8x8,16x4 ept=16 fpb=1 block=64 cluster=4"},
    {"f64 30x23", "route=plane fft=rader23:11x2,6x5 ept=8 fpb=1 block=32 cluster=4 stage_in=1"},
    {"r2c 18x40 batch=2 inplace", "route=plane fft=5x4,6x3 ept=7 fpb=1 block=32 cluster=2"},
    {"r2c 23x38 batch=3", "route=plane fft=rader19:6x3,rader23:11x2 ept=11 fpb=2 block=64 cluster=3 async=1"},
    {"c2r 16x16 batch=3", "route=plane fft=8,16 ept=16 fpb=2 block=32"},
    {"c2r 6x10x12", "route=plane,line fft1=6 ept1=6 fpb1=32 block1=32 fft2=6,10 ept2=10 fpb2=4 block2=32"},
    {"c2r 9x15 batch=2 overwrite",
     "route=line,line fft1=9 ept1=9 fpb1=8 block1=32 fft2=5x3 ept2=5 fpb2=8 block2=32"},
};

inline constexpr KernelCase kSplitPlaneCases[] = {
    {"12x10 batch=2 inplace",
     "route=plane:3x4 fft1=5x2,3 ept1=5 fpb1=2 block1=32 fft2=4 ept2=4 fpb2=32 block2=32"},
    {"r2c f64 20x12", "route=plane:4x5 fft1=6,2x2 ept1=6 fpb1=1 block1=32 fft2=5 ept2=5 fpb2=32 block2=32"},
    {"c2r 2x18x8 inplace norm=backward",
     "route=plane:2x9,line fft1=2 ept1=2 fpb1=32 block1=32 fft2=3x3 ept2=3 fpb2=4 block2=32 fft3=4,2 ept3=4 "
     "fpb3=2 "
     "block3=32"},
    {"corr 8x6 batch=3",
     "route=plane:2x4 fft1=6,2 ept1=6 fpb1=2 block1=32 fft2=2x2 ept2=2 fpb2=8 block2=32 fft3=3x2,2 ept3=3 "
     "fpb3=1 "
     "block3=32"},
    {"conv r2c 3x10x8",
     "route=plane@2+0,line fft1=4,3 ept1=4 fpb1=2 block1=32 fft2=5x2 ept2=5 fpb2=4 block2=32 fft3=2x2,3 "
     "ept3=3 "
     "fpb3=1 block3=32"},
};

inline constexpr KernelCase kPairedCases[] = {
    {"r2c 512 batch=5 inplace", "fft=32x8 ept=32 fpb=4 block=32 paired=1"},
    {"c2r f64 60 batch=5 norm=backward", "fft=5x6 ept=12 fpb=4 block=32 paired=1"},
    {"corr r2c 384 batch=3", "fft=8x6x4 ept=8 fpb=2 block=64 paired=1"},
    {"conv r2c 40x3 axes=0 batch=3", "fft=20 ept=20 fpb=32 block=32 paired=1"},
    {"conv r2c 12x20 batch=2", "route=plane fft=5x2,4x3 ept=4 fpb=1 block=32 cluster=2 async=1 paired=1"},
    {"conv r2c 240 batch=3", "route=line:8x30 fft=4,6x5 ept=6 fpb=1 block=32 cluster=5 async=1 paired=1"},
    {"r2c 240 batch=2 inplace", "route=line:24x10 fft=4x3,10 ept=10 fpb=2 block=32 cluster=2"},
    {"c2r f64 138 batch=3", "route=line:6x23 fft=3,rader23:11x2 ept=11 fpb=2 block=32 stage_in=1"},
    // Its columns are padded to whole sectors.
    {"c2r 4x280 batch=2",
     "route=line,line fft1=4 ept1=4 fpb1=32 block1=32 fft2=14x10 ept2=20 fpb2=4 block2=32 paired2=1"},
};

inline constexpr KernelCase kLongCases[] = {
    {"1200 batch=3 inplace",
     "route=split:30x40 fft1=6x5 ept1=8 fpb1=8 block1=32 fft2=8x5 ept2=8 fpb2=8 block2=64 overlap2=1"},
    {"f64 690x3 axes=0 inverse",
     "route=split:5x23x6 fft1=5 ept1=5 fpb1=32 block1=32 fft2=rader23:2x11 ept2=11 fpb2=8 block2=32 "
     "fft3=6 ept3=6 fpb3=32 block3=32"},
    {"r2c 509 batch=2 inplace",
     "route=bluestein:32x32 fft1=8x4 ept1=8 fpb1=8 block1=32 fft2=4x8 ept2=8 fpb2=8 block2=32 "
     "fft3=32 ept3=32 fpb3=32 block3=32"},
    {"257 batch=3 inplace inverse norm=ortho",
     "route=rader:16x16 fft1=16 ept1=16 fpb1=32 block1=32 fft2=4x4 ept2=4 fpb2=8 block2=32 "
     "fft3=4x4 ept3=4 fpb3=8 block3=32"},
    {"r2c f64 420 batch=2 inplace norm=forward",
     "route=split:6x10x7 fft1=3 ept1=3 fpb1=32 block1=32 fft2=5x2 ept2=5 fpb2=8 block2=32 fft3=7 ept3=7 "
     "fpb3=32 block3=32"},
    {"c2r 90 batch=2", "route=split:9x10 fft1=9 ept1=9 fpb1=32 block1=32 fft2=10 ept2=10 fpb2=32 block2=32"},
    {"c2r 120 batch=2",
     "route=split:10x12 fft1=12 ept1=12 fpb1=32 block1=32 fft2=5 ept2=6 fpb2=32 block2=32"},
};

inline constexpr KernelCase kConvolutionCases[] = {
    {"conv 512 batch=3", "fft=32x16 ept=32 fpb=2 block=32"},
    {"corr f64 101 batch=2 inplace", "fft=rader101:10x10 ept=10 fpb=2 block=32"},
    {"conv 1024 batch=2", "fft=32,8x4 ept=16 fpb=1 block=32 cluster=2"},
    {"conv 45 batch=19", "fft=9,5 ept=9 fpb=8 block=64 cluster=4 grid=4 async=1"},
    {"conv r2c 96 batch=3", "fft=8x6 ept=8 fpb=4 block=32"},
    {"corr r2c 45 batch=3", "fft=9x5 ept=9 fpb=4 block=32"},
    {"conv r2c 12x20 batch=2 inplace", "route=plane fft=10,4x3 ept=10 fpb=1 block=32"},
    {"conv r2c 8x9 batch=2",
     "route=line,line fft1=9 ept1=9 fpb1=32 block1=32 fft2=8 ept2=8 fpb2=32 block2=32 fft3=9 ept3=9 fpb3=32 "
     "block3=32"},
    {"conv 120 batch=2 inplace",
     "route=split:10x12 fft1=10 ept1=10 fpb1=32 block1=32 fft2=4x3 ept2=4 fpb2=8 block2=32 "
     "fft3=10 ept3=10 fpb3=32 block3=32"},
    {"corr r2c 96 batch=2",
     "route=split:8x12 fft1=4 ept1=4 fpb1=32 block1=32 fft2=4x3 ept2=4 fpb2=8 block2=32 fft3=4 ept3=4 "
     "fpb3=32 block3=32"},
    {"corr 11 batch=2",
     "route=bluestein:4x5 fft1=4 ept1=4 fpb1=8 block1=32 fft2=5 ept2=5 fpb2=8 block2=32 fft3=4 ept3=4 fpb3=8 "
     "block3=32 "
     "fft4=4 ept4=4 fpb4=8 block4=32 fft5=5 ept5=5 fpb5=8 block5=32 fft6=4 ept6=4 fpb6=8 block6=32"},
};

inline constexpr KernelCase kTwinCases[] = {
    // The kernel that first_item() guards against.
    {"r2c 3x2273 batch=2",
     "route=twins,line fft1=bluestein2273:24x16x12 ept1=32 fpb1=1 block1=160 resident1=3 reuse1=1 fft2=3 "
     "ept2=3 fpb2=32 block2=32"},
    {"r2c 7x15 batch=3", "route=twins,line fft1=5x3 ept1=5 fpb1=8 block1=32 fft2=7 ept2=7 fpb2=32 block2=32"},
    {"r2c f64 3x4x23 inplace norm=ortho",
     "route=twins,plane fft1=rader23:11x2 ept1=11 fpb1=4 block1=32 stage_in1=1 fft2=4,3 ept2=4 fpb2=8 "
     "block2=32"},
    {"c2r 2x57 batch=2 inplace",
     "route=twins,line fft1=2 ept1=2 fpb1=32 block1=32 fft2=3,rader19:6x3 ept2=6 fpb2=2 block2=32 "
     "stage_out2=1"},
    {"c2r f64 6x3x11 axes=0,2 batch=2",
     "route=twins,line fft1=6 ept1=6 fpb1=32 block1=32 fft2=bluestein11:7x3 ept2=7 fpb2=8 block2=32"},
    {"corr r2c 9x9 batch=2",
     "route=twins,line fft1=9 ept1=9 fpb1=32 block1=32 fft2=9 ept2=9 fpb2=32 block2=32 fft3=3x3 ept3=3 "
     "fpb3=4 block3=32"},
};

inline constexpr KernelCase kJoinedCases[] = {
    {"20x24 batch=7 inplace",
     "route=line,line fft1=6x4 ept1=6 fpb1=3 block1=32 fft2=5x4 ept2=5 fpb2=4 block2=32 lag2=1"},
    {"r2c f64 5x6x20 batch=3",
     "route=line,line,line fft1=5x2 ept1=5 fpb1=4 block1=64 group1=2 fft2=6 ept2=6 fpb2=8 block2=64 lag2=9 "
     "fft3=5 ept3=5 fpb3=32 block3=32 ahead3=1"},
    {"c2r 9x16 batch=23",
     "route=line,line fft1=9 ept1=9 fpb1=4 block1=32 group1=2 fft2=4x2 ept2=4 fpb2=2 block2=32 lag2=3"},
    {"c2r 4x6x15",
     "route=twins,line,line fft1=4 ept1=4 fpb1=32 block1=32 fft2=6 ept2=6 fpb2=4 block2=32 fft3=5x3 ept3=5 "
     "fpb3=2 "
     "block3=32 lag3=2"},
    {"101 batch=19 inplace inverse",
     "route=bluestein:12x18 fft1=4x3 ept1=4 fpb1=4 block1=32 fft2=6x3 ept2=6 fpb2=4 block2=32 lag2=1 "
     "fft3=12 ept3=12 fpb3=8 block3=32 lag3=1"},
    {"257 batch=14 inplace",
     "route=rader:16x16 fft1=16 ept1=16 fpb1=8 block1=32 fft2=4x4 ept2=4 fpb2=8 block2=32 lag2=2 "
     "fft3=4x4 ept3=4 fpb3=8 block3=32 lag3=2"},
    {"conv r2c 96 batch=17",
     "route=split:8x12 fft1=4 ept1=4 fpb1=4 block1=32 fft2=4x3 ept2=4 fpb2=2 block2=32 lag2=4 fft3=4 ept3=4 "
     "fpb3=8 block3=32 lag3=4"},
};

inline Recipe recipe_of(const KernelCase& kernel_case) {
  Recipe recipe = Recipe::parse(kernel_case.recipe);
  return recipe.set("strategy", recipe.has("fft") ? "block" : "passes");
}

}  // namespace fftune::test

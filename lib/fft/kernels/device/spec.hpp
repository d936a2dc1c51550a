#pragma once

// What a block kernel does, as plain values. The planner fills these in and the kernel templates take them
// as compile-time constants. NVRTC reads this file too, so it includes nothing.
//
// A block, or a cluster of blocks, owns a tile of `members`: independent transforms. The tile goes through
// a chain of phases. A phase sees each member as `rows` lines of `length` points, reads them through one
// port and writes them through another.

namespace fftune::kernels {

constexpr int kMaxDigits = 6;
constexpr int kMaxStages = 5;
constexpr int kMaxSteps = 2 * kMaxStages - 1;
constexpr int kMaxPhases = 8;

// A table is named by its byte offset from Arguments::tables, or by one of these.
constexpr int kNoTable = -1;
constexpr int kUserSpectrum = -2;  ///< no table: the value between the stages of a convolution

/// In a kernel for any size, a stride, an extent or a segment's bound from here on stands for an argument.
constexpr long long kFromCall = 1LL << 48;

/// A linear function of a member's digits, a row and a point.
struct Map {
  long long member[kMaxDigits] = {};
  long long row = 0;
  long long point = 0;
};

/// Multiplies each element by table[index].
struct Weights {
  int table = kNoTable;
  Map index;
  int mirror = 0;  ///< if set, the table ends at mirror/2 and entry i is entry mirror - i
};

/// Multiplies each element by a root of unity to the power left * right. `left` ignores the point.
/// The table holds the first 2^low_bits powers, then every 2^low_bits-th.
struct Twiddle {
  int table = kNoTable;
  int low_bits = 0;
  Map left;
  Map right;
};

/// The points are a cosine transform's samples in the array's order. Shared memory has them in the FFT's: the
/// even ones, and then the odd ones backwards.
struct Zip {
  int samples = 0;      ///< in a line, if this applies
  bool paired = false;  ///< a point is two samples, on both sides
  bool negates_odd = false;
};

/// `cluster` writes to the shared memory of the block that will own the point as a row.
enum class Space { global, shared, cluster };
/// `real` has no imaginary part in memory, unless a twin line gives it. `pair` is two reals that count as one
/// complex number.
enum class Element { complex, real, pair };

/// Where a phase reads or writes, and what happens to each element on the way.
/// Reading applies filter, conjugate_outer, chirp, twiddle. Writing applies twiddle, conjugate_inner, chirp,
/// filter, conjugate_outer, scale.
struct Port {
  Space space = Space::global;
  Element element = Element::complex;
  /// Counts reals for real and pair elements. In shared memory, member[0] is the stride within the tile.
  Map address;
  /// Index along the whole axis, of which a pass may see only a part.
  Map position;
  long long axis_stride = 0;  ///< address step per position; for pairs, between the two reals
  int limit = 0;              ///< if set, positions from here on read as zero and are not written
  int mirror = 0;             ///< if set, memory holds half of a Hermitian spectrum of this length
  int mirror_gap = 0;         ///< multiples of it are written from the lower half alone
  int order = kNoTable;       ///< 32-bit table that replaces the position in the address
  int points_per_block = 0;   ///< for Space::cluster
  bool streaming = false;     ///< the caches drop this data first
  bool wide = false;          ///< reads make L2 fetch their neighbours too
  bool intermediate = false;  ///< no constant, since a joined or overlapped pass writes it meanwhile
  bool conjugate_inner = false;
  bool conjugate_outer = false;
  Weights chirp;
  Weights filter;
  Twiddle twiddle;
  double scale = 1;
  bool fused = false;  ///< in a pipeline, an Edge says the rest
  Zip zip;
  bool framed = false;     ///< it reads frames, by quicker code where they lie inside their signal
  bool emits = false;      ///< it hands each element to the pipeline's own code for its writes
  bool collapses = false;  ///< some of those reduce whole lines
  bool overlaps = false;   ///< the one write overlap-adds, and keeps its lines where the phases worked
  bool abreast = false;    ///< it keeps the transform's own results there, for Fusion::run
};

enum class Method {
  copy,       ///< moves points unchanged, so that global memory is accessed in runs
  radix,      ///< mixed-radix FFT
  rader,      ///< prime length, as a convolution of length - 1
  bluestein,  ///< any length, as a padded convolution
  convolve,   ///< conjugate of the circular convolution with `spectrum`
  untangle,   ///< FFT of `length` pairs to the real FFT's `length` + 1 bins, doubled
  tangle,     ///< the reverse, on conjugated data
  retangle,   ///< untangle, the conjugate of the product with `spectrum`, and tangle
  twist,      ///< FFT of reordered samples to their cosine transform of type 2
  untwist,    ///< the first step of type 3, on conjugated data
  separate,   ///< FFT of twin lines to the half spectrum of each, doubled
  merge,      ///< the reverse
};

/// How work items map to threads: each coordinate is item / divisor % extent.
/// `high` counts the digits already transformed and `low` those still to come.
struct Lanes {
  int member = 1;
  int row = 1;
  int high = 1;
  int low = 1;
};

/// Element 0 of a Rader transform that spans passes. It bypasses them and joins at bin 0.
struct Origin {
  bool present = false;
  bool conjugate_in = false;
  bool conjugate_out = false;
  Map in;
  Map out;
  double scale = 1;
};

struct Phase {
  Method method = Method::copy;
  /// Unless it is `copy`: untangle, tangle or retangle, done in the stage next to the bins. See paired.cuh.
  Method pairing = Method::copy;
  int length = 1;
  int rows = 1;
  int rows_per_block = 1;
  int stages = 1;
  int radix[kMaxStages] = {};  ///< for a copy, or pairs of bins: points per work item
  int copy_step = 0;           ///< and the distance between them
  // Strides of the work area, in which the stages run in place.
  int digit_stride[kMaxStages] = {};
  int member_stride = 0;
  int row_stride = 0;
  int twiddles[kMaxStages] = {};  ///< tables of [twiddle_row][low]
  int twiddle_base = 0;
  int table = kNoTable;  ///< Rader's 16-bit order, Bluestein's chirp, or the roots for pairs of bins
  /// If set, untangle goes on to a cosine transform of type 2, and tangle starts from one of type 3. Point c
  /// on that side holds its elements c and c + length, so both halves move in aligned runs.
  int rotations = kNoTable;
  Weights spectrum;
  Origin origin;
  Lanes lanes[kMaxSteps] = {};
  Port in;
  Port out;
};

struct Blocking {
  int threads = 0;
  int members = 1;  ///< per tile
  int cluster = 1;  ///< blocks per tile
  bool looping = false;
  bool reuse = false;  ///< table entries may stay in registers from one step to another
  bool wide = false;   ///< member numbers need 64 bits
  int digits = 1;
  long long extent[kMaxDigits] = {};  ///< of a member number's digits, fastest first; the last is open
  int batch_digit = -1;               ///< the digit that Arguments::batch bounds, unless it is the last
  int origins = 0;                    ///< where in shared memory Rader keeps each line's element 0
  /// A reduction combines so many members into one output. The term is one more digit, after the others.
  int terms = 1;
  int piece_digit = -1;  ///< if set, a term counts only while this digit * terms + term < span
  long long span = 0;
  /// If set, where in shared memory a block counts the bytes that its cluster sends it. It then waits for
  /// those alone, where a barrier would also wait for every write to device memory.
  int mailbox = 0;
  /// If set, this digit counts real lines two at a time, up to `twin_lines`.
  int twin_digit = -1;
  long long twin_lines = 0;
  int ahead = 0;          ///< if set, a block asks L2 for the input of the tile, or the term, so many later
  int frames = 0;         ///< if set, only so many of the first digit exist
  bool repeats = false;   ///< its phases are in a loop, over tiles, terms or tickets
  bool any_size = false;  ///< see kFromCall
};

struct Kernel {
  Blocking blocking;
  int phases = 0;
  Phase phase[kMaxPhases] = {};
};

struct Arguments {
  const void* in;
  void* out;
  const void* origin_in;
  void* origin_out;
  const char* tables;
  long long members;
  long long batch;
};

template <class T>
constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

/// The number itself, or the argument that it stands for.
constexpr long long resolved(long long number, const int* sizes) {
  return number < kFromCall ? number : sizes[number - kFromCall];
}

constexpr bool divides(int a, int b) { return a != 0 && b != 0 && b % a == 0; }

constexpr bool convolves(Method method) {
  return method == Method::rader || method == Method::bluestein || method == Method::convolve;
}

constexpr bool twists(Method method) { return method == Method::twist || method == Method::untwist; }

constexpr bool has_twins(Method method) { return method == Method::separate || method == Method::merge; }

constexpr bool pairs_bins(Method method) {
  return method == Method::untangle || method == Method::tangle || method == Method::retangle ||
         twists(method) || has_twins(method);
}

/// A convolution runs its stages down and back up, sharing the innermost.
constexpr int step_count(const Phase& phase) {
  return convolves(phase.method) ? 2 * phase.stages - 1 : phase.stages;
}

constexpr int stage_of(const Phase& phase, int step) {
  return step < phase.stages ? step : 2 * phase.stages - 2 - step;
}

constexpr int high_extent(const Phase& phase, int stage) {
  int extent = 1;
  for (int s = 0; s < stage; ++s) extent *= phase.radix[s];
  return extent;
}

constexpr int low_extent(const Phase& phase, int stage) {
  if (phase.method == Method::copy || pairs_bins(phase.method)) return phase.copy_step;
  int extent = 1;
  for (int s = stage + 1; s < phase.stages; ++s) extent *= phase.radix[s];
  return extent;
}

constexpr bool is_paired(const Phase& phase, int step) {
  return phase.pairing != Method::copy && step == (phase.pairing == Method::tangle ? 0 : phase.stages - 1);
}

/// The extents of a step's items. One of a paired step stands for two.
constexpr int high_items(const Phase& phase, int step) {
  return ceil_div(high_extent(phase, stage_of(phase, step)), is_paired(phase, step) ? 2 : 1);
}

constexpr int low_items(const Phase& phase, int step) {
  return ceil_div(low_extent(phase, stage_of(phase, step)), is_paired(phase, step) ? 2 : 1);
}

/// How many of its items a thread works on at once, where it need not hold them all.
constexpr int rounds_together(int rounds, int values, int real_bytes) {
  const int most = 64 / real_bytes / values;
  return most <= 1 ? 1 : ceil_div(rounds, ceil_div(rounds, most));
}

/// A stage's tables hold the powers with one non-zero digit in `base`; the rest are their products.
/// Returns the table row of `power`, or -1. Powers stay below base^3.
constexpr int twiddle_row(int power, int base) {
  if (power < base) return power - 1;
  if (power % base != 0) return -1;
  if (power < base * base) return base - 2 + power / base;
  return power % (base * base) == 0 ? 2 * base - 3 + power / (base * base) : -1;
}

}  // namespace fftune::kernels

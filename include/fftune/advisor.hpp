#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fftune/error.hpp"
#include "fftune/export.hpp"
#include "fftune/options.hpp"
#include "fftune/problem.hpp"

/// Which nearby size or variant of an FFT is fastest. Padding or cropping changes the transform: the result
/// has other frequencies, and is not the original's with bins added or removed.
namespace fftune::advisor {

enum class Choice { no, yes, either };
/// Who will compute the transform: a tuned Plan, or the user's own calls of cuFFT.
enum class Engine { fftune, cufft };

struct Request {
  /// Packed, and on the device. It is c2c, r2c or c2r, over at most 3 axes.
  Problem problem;
  Engine engine = Engine::fftune;

  /// Each is as in `problem` when unset. Without batching, the batch is 1.
  std::optional<Choice> batched, single_precision, forward, inplace, real;

  /// Rows to give, besides the original's.
  int count = 10;
  /// In percent of the elements of one transform.
  double max_change = 25;
  /// Shrink axes instead of padding them.
  bool crop = false;
  /// All transformed axes must be equal.
  bool square = false;
  /// Transformed axes may swap places.
  bool transpose = false;
  /// These keep their length and place, as do axes that are not transformed.
  std::vector<int> fixed_axes;
};

struct Advice {
  /// The shape, the variant and the batch: the one asked for, or max_batch if that is less.
  Problem problem;
  /// For each axis of the shape, the axis of the original that it holds.
  std::vector<int> axis_order;
  bool original = false;
  /// In percent of the original's elements; negative when cropped.
  double change = 0;

  std::size_t data_bytes = 0;
  std::size_t workspace_bytes = 0;
  /// The largest batch whose data and workspace fit Options::memory. Unset without a GPU and a limit in
  /// bytes.
  std::optional<std::int64_t> max_batch;
  /// The workspace and max_batch are estimates, since there was no GPU to ask.
  bool estimated = false;

  /// From the model: trips through device memory, and the speed of a transform over the original's.
  int passes = 0;
  double predicted_gain = 0;

  /// These are 0 unless timed.
  double plan_ms = 0;
  double batch_ms = 0;
  double transform_ms = 0;
  double gflops = 0;
  double gain = 0;      ///< the original's transform_ms over this one's
  bool cached = false;  ///< the timing came from the cache

  /// Why it cannot run; empty if it can.
  std::string failure;
};

/// All three give the fastest row first, and failures last. Between rows within 1%, the smaller change wins.
/// One row is always the original. They throw InputError for a request that no size can meet, and OutOfMemory
/// if not one transform of any candidate fits.

/// Ranks sizes by a model, without timing. Needs no GPU.
FFTUNE_API std::vector<Advice> recommend(const Request& request, const Options& options = {});
/// Times the most promising sizes. With Engine::fftune, the first row's plan is then in the cache.
FFTUNE_API std::vector<Advice> find(const Request& request, const Options& options = {});
/// Times the given size in every allowed variant.
FFTUNE_API std::vector<Advice> benchmark(const Request& request, const Options& options = {});

}  // namespace fftune::advisor

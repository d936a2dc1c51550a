#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fftune/export.hpp"

namespace fftune {

/// The cosine and sine kinds take real data to real data, and are defined and scaled as in SciPy.
enum class Kind { c2c, r2c, c2r, dct1, dct2, dct3, dct4, dst1, dst2, dst3, dst4 };
/// conv and corr are circular, with one filter. With Kind::r2c the input, filter and output are all real.
enum class Operation { transform, conv, corr };
enum class Precision { f32, f64 };
enum class Direction { forward, inverse };
/// `none` scales nothing, as cuFFT; the others are NumPy's. For cosine and sine kinds, `none` is `backward`.
enum class Norm { none, backward, ortho, forward };
enum class Location { device, pinned, pageable };

/// An FFT workload. Its text form, such as `c2c f32 52329 batch=2564 inplace`, is also its key in the cache.
/// Limits: 8 axes; 2^32 points on a transformed axis; 2^44 elements in an array.
struct FFTUNE_API Problem {
  /// Row-major, as in NumPy; for r2c and c2r, the real array's.
  std::vector<std::int64_t> shape;
  Kind kind = Kind::c2c;
  Operation operation = Operation::transform;
  Precision precision = Precision::f32;
  /// Not read for r2c, which is always forward, or for c2r, which is always inverse.
  Direction direction = Direction::forward;
  std::int64_t batch = 1;
  /// Indices into shape; empty means all. For r2c and c2r the highest is the halved axis.
  std::vector<int> axes;
  /// Real rows of r2c and c2r are then padded to 2 * (n / 2 + 1), as in cuFFT. Those of conv and corr are
  /// not.
  bool inplace = false;
  Norm norm = Norm::none;
  /// The input of an out-of-place transform may be destroyed.
  bool overwrite = false;
  /// In elements of that side's type, the batch's stride first; empty means packed. Only the input of an
  /// out-of-place problem may overlap itself, or have a stride of zero.
  std::vector<std::int64_t> istrides;
  std::vector<std::int64_t> ostrides;
  Location in = Location::device;
  Location out = Location::device;

  /// Reads words in any order and letter case; throws InputError.
  static Problem parse(std::string_view text);
  /// Reads a problem a line. Skips what follows `#`, and labels after a tab. Errors name the line.
  static std::vector<Problem> parse_list(std::string_view text);
  /// The canonical form: equal workloads give equal text. Throws InputError if the fields make no sense.
  std::string text() const;

  /// Bytes to allocate for each array. In place, both give the size of the one array.
  std::size_t input_bytes() const;
  std::size_t output_bytes() const;
};

}  // namespace fftune

#pragma once

#include <string>

#include "fft/kernels/lower/factor.hpp"
#include "fftune/recipe.hpp"

namespace fftune::passes {

/// The tuned choices for the kernel of one pass.
struct Variant {
  Factors factors;
  int ept = 1;       ///< elements per thread
  int fpb = 1;       ///< FFTs per block, or per cluster
  int block = 32;    ///< threads
  int cluster = 1;   ///< blocks that share their FFTs
  int resident = 1;  ///< blocks that an SM must have registers for
  int grid = 0;      ///< blocks that loop over the batch; 0 gives each tile its own
  int stripes = 1;   ///< see kernels::Fusion
  int ahead = 0;     ///< see kernels::Blocking
  /// If set, the pass runs in the kernel of the one before it, so many tickets after the tiles that it needs.
  int lag = 0;
  int group = 1;          ///< for the first pass of such a kernel, the slices that go through it together
  bool stage_in = false;  ///< copy through shared memory, so that device memory is accessed in runs
  bool stage_out = false;
  bool stored_twiddles = false;  ///< load every twiddle, rather than multiply a few
  bool streaming = false;        ///< reads bypass L1, which leaves it to the tables
  bool wide = false;             ///< see kernels::Port
  bool overlap = false;          ///< the launch may start before the kernel ahead of it has ended
  bool reuse = false;            ///< keep twiddles in registers for later stages and tiles
  bool paired = false;           ///< see kernels::Phase::pairing
  bool async = false;            ///< see kernels::Blocking::mailbox

  /// Whether they run alike: `ept` matters only through `block`.
  bool operator==(const Variant& other) const;
};

/// `suffix` follows each name, and tells the passes of one recipe apart. Defaults are left out.
void write_variant(const Variant& variant, const std::string& suffix, Recipe& recipe);
/// Throws InputError for a value that is missing or out of range.
Variant read_variant(const Recipe& recipe, const std::string& suffix);
/// The recipe with the defaults that write_variant left out of each of its variants.
Recipe with_variant_defaults(const Recipe& recipe);
/// Whether write_variant may write this name, less its suffix.
bool is_variant_name(std::string_view name);

}  // namespace fftune::passes

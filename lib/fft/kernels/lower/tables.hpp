#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <vector>

#include "fftune/problem.hpp"

namespace fftune::passes {

/// Constants that a kernel reads. W is the `length`-th root of unity, and g a primitive root of the length.
struct Table {
  enum class Kind {
    stage_twiddles,       ///< parts: radix, base. See kernels::twiddle_row
    split_twiddles,       ///< see kernels::Twiddle
    real_roots,           ///< W^k up to a quarter turn
    chirp,                ///< W^(k^2 / 2)
    half_chirp_spectrum,  ///< parts: the padded length. Bins up to its middle
    rader_spectrum,       ///< for a convolution that ends in a forward FFT without conjugating
    rader_order,          ///< g^k in 16 bits
    // For convolutions that span passes. Parts: the pieces. Spectra lie in the order that the pieces leave.
    long_chirp_spectrum,
    long_rader_spectrum,
    long_rader_gather,   ///< g^k in 32 bits
    long_rader_scatter,  ///< g^-k in 32 bits
    /// Those of a kernels::Fold. Parts: frequency, phase, and the low bits, as in kernels::Twiddle or 0 to
    /// hold them all. The fourth is the number of positions.
    fold_roots,
  };

  Kind kind;
  int length;
  std::vector<int> parts{};

  bool operator==(const Table&) const = default;
};

int split_twiddle_low_bits(int length);

/// Equal for equal contents.
std::string table_name(const Table& table, Precision precision);
std::size_t table_bytes(const Table& table, Precision precision);
/// May throw Error once `cancelled` is set.
std::string table_contents(const Table& table, Precision precision,
                           const std::atomic<bool>& cancelled = false);

/// The tables of one kernel, one after another.
class TableSet {
 public:
  struct Entry {
    Table table;
    int offset;
  };

  explicit TableSet(Precision precision) : precision_(precision) {}

  /// The table's byte offset; an equal table is shared.
  int add(const Table& table);

  const std::vector<Entry>& entries() const { return entries_; }
  /// A multiple of 256.
  std::size_t bytes() const { return bytes_; }

 private:
  Precision precision_;
  std::vector<Entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace fftune::passes

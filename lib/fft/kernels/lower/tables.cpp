#include "fft/kernels/lower/tables.hpp"

#include <bit>
#include <cstring>

#include "device/bytes.hpp"
#include "fft/kernels/device/spec.hpp"
#include "fft/kernels/lower/table_fft.hpp"
#include "fft/kernels/lower/text.hpp"
#include "graph/layout.hpp"

namespace fftune::passes {
namespace {

using TableKind = Table::Kind;

template <class Wide>
using WideValues = std::vector<std::complex<Wide>>;

template <class Stored, class Source>
std::string narrowed_bytes(const std::vector<Source>& values) {
  std::string bytes(values.size() * sizeof(Stored), '\0');
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto value = static_cast<Stored>(values[i]);
    std::memcpy(&bytes[i * sizeof(Stored)], &value, sizeof(Stored));
  }
  return bytes;
}

std::vector<int> stored_powers(const Table& table) {
  std::vector<int> powers;
  for (int power = 1; power < table.parts[0]; ++power) {
    if (kernels::twiddle_row(power, table.parts[1]) >= 0) powers.push_back(power);
  }
  return powers;
}

std::vector<std::int64_t> rader_powers(int prime, bool reversed) {
  const std::int64_t root = primitive_root(prime);
  const std::int64_t step = reversed ? power_mod(root, prime - 2, prime) : root;
  std::vector<std::int64_t> powers(prime - 1, 1);
  for (std::size_t k = 1; k < powers.size(); ++k) powers[k] = powers[k - 1] * step % prime;
  return powers;
}

template <class Wide>
WideValues<Wide> roots_at(std::int64_t length, const std::vector<std::int64_t>& powers) {
  const Roots<Wide> roots(length);
  WideValues<Wide> values;
  values.reserve(powers.size());
  for (const std::int64_t power : powers) values.push_back(roots(power));
  return values;
}

template <class Wide>
WideValues<Wide> chirp_values(std::int64_t length) {
  std::vector<std::int64_t> powers(length);
  for (std::int64_t k = 0; k < length; ++k) powers[k] = k * k % (2 * length);
  return roots_at<Wide>(2 * length, powers);
}

/// Divided by its size, so that the convolution needs no scaling.
template <class Wide>
WideValues<Wide> normalised_spectrum(WideValues<Wide> values, const std::atomic<bool>& cancelled) {
  table_fft(values, cancelled);
  for (std::complex<Wide>& value : values) value /= static_cast<Wide>(values.size());
  return values;
}

template <class Wide>
WideValues<Wide> chirp_spectrum(int length, int padded, const std::atomic<bool>& cancelled) {
  const WideValues<Wide> chirp = chirp_values<Wide>(length);
  WideValues<Wide> values(padded);
  for (int k = 0; k < length; ++k) values[k] = values[(padded - k) % padded] = std::conj(chirp[k]);
  return normalised_spectrum(std::move(values), cancelled);
}

/// The first piece holds a bin's lowest digit, and is the slowest in memory.
template <class Value>
std::vector<Value> in_piece_order(const std::vector<Value>& bins, const std::vector<int>& pieces) {
  std::vector<Value> ordered(bins.size());
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    std::size_t place = 0;
    std::size_t rest = bin;
    for (const int piece : pieces) {
      place = place * piece + rest % piece;
      rest /= piece;
    }
    ordered[place] = bins[bin];
  }
  return ordered;
}

std::vector<std::int64_t> root_powers(const Table& table) {
  std::vector<std::int64_t> powers;
  if (table.kind == TableKind::stage_twiddles) {
    for (const std::int64_t power : stored_powers(table)) {
      for (int low = 0; low < table.length / table.parts[0]; ++low) powers.push_back(power * low);
    }
  } else if (table.kind == TableKind::split_twiddles) {
    const int fine = 1 << split_twiddle_low_bits(table.length);
    for (int k = 0; k < fine; ++k) powers.push_back(k % table.length);
    for (int k = 0; k < table.length; k += fine) powers.push_back(k);
  } else {
    for (int k = 0; k <= table.length / 4; ++k) powers.push_back(k);
  }
  return powers;
}

std::vector<std::int64_t> fold_powers(const Table& table) {
  const std::int64_t order = 8LL * table.length;
  const std::int64_t rotation = table.parts[0] + order;
  const int count = table.parts[3];
  const int fine = table.parts[2] == 0 ? count : 1 << table.parts[2];
  std::vector<std::int64_t> powers;
  powers.reserve(fine);
  for (int k = 0; k < fine; ++k) powers.push_back((rotation * k + table.parts[1]) % order);
  for (int k = 0; table.parts[2] != 0 && k < count; k += fine) powers.push_back(rotation * k % order);
  return powers;
}

template <class Wide>
WideValues<Wide> complex_entries(const Table& table, const std::atomic<bool>& cancelled) {
  const int length = table.length;
  const auto rader_spectrum = [&] {
    return normalised_spectrum(roots_at<Wide>(length, rader_powers(length, true)), cancelled);
  };
  switch (table.kind) {
    case TableKind::chirp:
      return chirp_values<Wide>(length);
    case TableKind::half_chirp_spectrum: {
      WideValues<Wide> bins = chirp_spectrum<Wide>(length, table.parts[0], cancelled);
      bins.resize(table.parts[0] / 2 + 1);
      return bins;
    }
    case TableKind::rader_spectrum:
      return rader_spectrum();
    case TableKind::long_chirp_spectrum:
      return in_piece_order(chirp_spectrum<Wide>(length, product_of(table.parts), cancelled), table.parts);
    case TableKind::long_rader_spectrum:
      return in_piece_order(rader_spectrum(), table.parts);
    case TableKind::fold_roots:
      return roots_at<Wide>(8LL * length, fold_powers(table));
    default:
      return roots_at<Wide>(length, root_powers(table));
  }
}

}  // namespace

int split_twiddle_low_bits(int length) {
  return (static_cast<int>(std::bit_width(static_cast<unsigned>(length - 1))) + 1) / 2;
}

std::string table_name(const Table& table, Precision precision) {
  return "table " + std::to_string(static_cast<int>(table.kind)) + ' ' + std::to_string(table.length) + ' ' +
         product_text(table.parts) + (precision == Precision::f32 ? " f32" : " f64");
}

std::size_t table_bytes(const Table& table, Precision precision) {
  const std::size_t value = 2 * detail::scalar_bytes(precision);
  const std::size_t length = table.length;
  switch (table.kind) {
    case TableKind::stage_twiddles:
      return stored_powers(table).size() * (length / table.parts[0]) * value;
    case TableKind::split_twiddles: {
      const std::size_t fine = std::size_t{1} << split_twiddle_low_bits(table.length);
      return (fine + kernels::ceil_div(length, fine)) * value;
    }
    case TableKind::real_roots:
      return (length / 4 + 1) * value;
    case TableKind::chirp:
      return length * value;
    case TableKind::half_chirp_spectrum:
      return (table.parts[0] / 2 + 1) * value;
    case TableKind::long_chirp_spectrum:
      return product_of(table.parts) * value;
    case TableKind::rader_spectrum:
    case TableKind::long_rader_spectrum:
      return (length - 1) * value;
    case TableKind::fold_roots:
      return fold_powers(table).size() * value;
    case TableKind::rader_order:
      return (length - 1) * sizeof(std::uint16_t);
    default:
      return (length - 1) * sizeof(std::int32_t);
  }
}

std::string table_contents(const Table& table, Precision precision, const std::atomic<bool>& cancelled) {
  if (table.kind == TableKind::rader_order) {
    return narrowed_bytes<std::uint16_t>(rader_powers(table.length, false));
  }
  if (table.kind == TableKind::long_rader_gather || table.kind == TableKind::long_rader_scatter) {
    return narrowed_bytes<std::int32_t>(
        rader_powers(table.length, table.kind == TableKind::long_rader_scatter));
  }
  return precision == Precision::f32
             ? narrowed_bytes<std::complex<float>>(complex_entries<double>(table, cancelled))
             : narrowed_bytes<std::complex<double>>(complex_entries<long double>(table, cancelled));
}

int TableSet::add(const Table& table) {
  for (const Entry& entry : entries_) {
    if (entry.table == table) return entry.offset;
  }
  entries_.push_back({table, static_cast<int>(bytes_)});
  bytes_ += detail::aligned_size(table_bytes(table, precision_));
  return entries_.back().offset;
}

}  // namespace fftune::passes

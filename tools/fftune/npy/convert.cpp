#include "npy/convert.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "fftune/error.hpp"

namespace fftune::cli::npy {
namespace {

using Loader = double (*)(const std::byte*, bool swapped);

template <typename Stored>
Stored load_exactly(const std::byte* at, bool swapped) {
  std::array<std::byte, sizeof(Stored)> bytes{};
  std::memcpy(bytes.data(), at, bytes.size());
  if (swapped) std::ranges::reverse(bytes);
  return std::bit_cast<Stored>(bytes);
}

template <typename Stored>
double load(const std::byte* at, bool swapped) {
  return static_cast<double>(load_exactly<Stored>(at, swapped));
}

double load_bool(const std::byte* at, bool /*swapped*/) { return *at == std::byte{0} ? 0 : 1; }

double load_half(const std::byte* at, bool swapped) {
  const auto bits = static_cast<unsigned>(load<std::uint16_t>(at, swapped));
  const auto exponent = static_cast<int>(bits >> 10U & 0x1FU);
  const unsigned fraction = bits & 0x3FFU;
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400U, exponent - 25);
  if (exponent == 0x1F) size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return (bits & 0x8000U) != 0 ? -size : size;
}

std::size_t part_bytes(Dtype dtype) {
  return dtype.family == Family::complex ? dtype.bytes / 2 : dtype.bytes;
}

Loader loader_of(Dtype dtype) {
  using Row = std::array<Loader, 4>;  // for 1, 2, 4 and 8 bytes
  constexpr Row kIntegers = {load<std::int8_t>, load<std::int16_t>, load<std::int32_t>, load<std::int64_t>};
  constexpr Row kNaturals = {load<std::uint8_t>, load<std::uint16_t>, load<std::uint32_t>,
                             load<std::uint64_t>};
  constexpr Row kReals = {nullptr, load_half, load<float>, load<double>};
  const auto column = static_cast<std::size_t>(std::countr_zero(part_bytes(dtype)));
  if (dtype.family == Family::boolean) return load_bool;
  if (dtype.family == Family::integer) return kIntegers.at(column);
  return dtype.family == Family::natural ? kNaturals.at(column) : kReals.at(column);
}

/// The C-order index of the element that is `index`th in Fortran order over `axes`.
std::size_t c_index(std::size_t index, const std::vector<std::size_t>& axes) {
  std::size_t result = 0;
  for (const std::size_t length : axes) {
    result = result * length + index % length;
    index /= length;
  }
  return result;
}

/// Calls move(from, to) for each element. The first and last axes are walked in tiles, so that neither side
/// touches a new page for each element.
template <typename Move>
void visit_transposed(const std::vector<std::size_t>& axes, std::size_t elements, Move move) {
  constexpr std::size_t kTile = 64;
  const std::size_t rows = axes.front();
  const std::size_t columns = axes.back();
  const std::size_t planes = elements / rows / columns;
  const std::vector<std::size_t> middle(axes.begin() + 1, axes.end() - 1);
  for (std::size_t plane = 0; plane < planes; ++plane) {
    const std::size_t c_plane = c_index(plane, middle);
    for (std::size_t top = 0; top < rows; top += kTile) {
      for (std::size_t column = 0; column < columns; ++column) {
        for (std::size_t row = top; row < std::min(top + kTile, rows); ++row) {
          move((column * planes + plane) * rows + row, (row * planes + c_plane) * columns + column);
        }
      }
    }
  }
}

/// The axes that make Fortran order differ from C order, if it does.
std::vector<std::size_t> transposed_axes(const Header& header) {
  std::vector<std::size_t> axes;
  for (const std::int64_t length : header.shape) {
    if (length > 1) axes.push_back(static_cast<std::size_t>(length));
  }
  if (!header.fortran_order || axes.size() < 2) axes.clear();
  return axes;
}

template <typename Move>
void visit_elements(const Header& header, Move move) {
  const std::size_t elements = header.elements();
  if (const auto axes = transposed_axes(header); !axes.empty()) return visit_transposed(axes, elements, move);
  for (std::size_t i = 0; i < elements; ++i) move(i, i);
}

void convert_to_int64(const Header& header, const std::byte* data, std::int64_t* out) {
  visit_elements(header, [&](std::size_t from, std::size_t to) {
    out[to] = load_exactly<std::int64_t>(data + from * sizeof *out, header.dtype.swapped);
    if (out[to] < 0 && header.dtype.family == Family::natural)
      throw InputError("an array of uint64 holds 2^63 or more, which is no i64; save it as float64");
  });
}

template <typename Real>
void convert_to(const Header& header, const std::byte* data, bool to_complex, Real* out) {
  const Dtype dtype = header.dtype;
  const Loader load_part = loader_of(dtype);
  const auto move = [&](std::size_t from, std::size_t to) {
    const std::byte* element = data + from * dtype.bytes;
    out[to_complex ? 2 * to : to] = static_cast<Real>(load_part(element, dtype.swapped));
    if (!to_complex) return;
    const bool has_imaginary = dtype.family == Family::complex;
    out[2 * to + 1] =
        has_imaginary ? static_cast<Real>(load_part(element + dtype.bytes / 2, dtype.swapped)) : 0;
  };
  visit_elements(header, move);
}

}  // namespace

bool is_usable_as(const Header& header, Dtype wanted) {
  return header.dtype == wanted && header.data_offset % wanted.bytes == 0 && transposed_axes(header).empty();
}

void convert(const Header& header, const std::byte* data, Dtype wanted, std::byte* out) {
  const bool to_complex = wanted.family == Family::complex;
  if (wanted.family == Family::boolean) {
    visit_elements(header, [&](std::size_t from, std::size_t to) { out[to] = data[from]; });
  } else if (wanted.family == Family::integer) {
    convert_to_int64(header, data, reinterpret_cast<std::int64_t*>(out));
  } else if (part_bytes(wanted) == sizeof(float)) {
    convert_to(header, data, to_complex, reinterpret_cast<float*>(out));
  } else {
    convert_to(header, data, to_complex, reinterpret_cast<double*>(out));
  }
}

}  // namespace fftune::cli::npy

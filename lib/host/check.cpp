#include "host/check.hpp"

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>
#include <vector>

#include "graph/layout.hpp"

namespace fftune::detail::host {
namespace {

using probe::Number;
using probe::Place;
using probe::Point;

/// In the order of memory, as by place_at(), but dividing only once for each line.
template <typename Visit>
void for_each_place(const probe::Array& array, Visit visit) {
  const probe::Array::StoredAxis line = array.axes[0];
  for (std::int64_t first = 0; first < array.count; first += line.length) {
    Place place = place_at(array, first);
    for (std::int64_t index = first; index < first + line.length; ++index) {
      visit(index, place);
      place.offset += line.stride;
      place.transform += line.weight;
      place.point += line.step;
    }
  }
}

/// The factors of term_with(). Sines are slow on a CPU, so roots of unity are products from a short table.
class Factors {
 public:
  explicit Factors(const probe::Shape& shape) : shape_(shape) {
    const long double cycle = (shape.inverse || shape.cosine ? 2 : -2) * std::numbers::pi_v<long double>;
    for (int slot = 0; slot < shape.rank; ++slot) {
      const std::int64_t steps = steps_in_cycle(shape, slot);
      for (std::int64_t k = 0; k < steps; k += k < kFine ? 1 : kFine) {
        roots_[slot].emplace_back(std::polar(1.0L, cycle * k / steps));
      }
    }
  }

  Number operator()(Point from, Point to) const {
    if (shape_.operation != Operation::transform) return filter_tap(shape_, from, to);
    std::complex<double> product = 1;
    for_each_axis(shape_, from, to, [&](int slot, std::int64_t n, std::int64_t k) {
      const std::int64_t power = steps_between(shape_, slot, n, k);
      std::complex<double> root = roots_[slot][power % kFine];
      if (power >= kFine) root *= roots_[slot][kFine - 1 + power / kFine];
      product *= shape_.cosine ? wave_with(shape_, slot, n, k, {root.real(), root.imag()}) : root;
    });
    return {product.real(), product.imag()};
  }

 private:
  static constexpr std::int64_t kFine = 4096;

  const probe::Shape& shape_;
  /// Each power below kFine, then its multiples.
  std::array<std::vector<std::complex<double>>, probe::kSlots> roots_;
};

probe::Totals sum_output(const probe::Shape& shape, const Factors& factors, probe::Signal signal,
                         const void* output) {
  constexpr std::int64_t kShortSum = 64;  // longer ones in double would round off more than f64 may err
  probe::Totals totals{};
  std::complex<long double> checksum;
  Place impulse{-1};
  Number height;
  for_each_place(shape.output, [&](std::int64_t index, const Place& place) {
    const Number value = load(shape, shape.output, output, place.offset);
    add_output(totals, index, value);
    if (index % kShortSum == 0) checksum += widened(std::exchange(totals.checksum, {}));
    if (signal.noise != 0) return;
    if (impulse.transform != place.transform) {
      impulse = {place.transform, impulse_point(shape.input, place.transform)};
      height = input_at(shape.input, signal, impulse.transform, impulse.point);
    }
    add_error(totals, value, term_with(shape, height, impulse.point, factors(impulse.point, place.point)));
  });
  checksum += widened(totals.checksum);
  totals.checksum = {static_cast<double>(checksum.real()), static_cast<double>(checksum.imag())};
  return totals;
}

double bin_square(const probe::Shape& shape, const Factors& factors, probe::Signal signal,
                  const void* output) {
  const std::int64_t bins = std::clamp<std::int64_t>((std::int64_t{1} << 19) / volume(shape.lengths), 2, 64);
  long double error = 0;
  // Bin 0 is a plain sum, which says too little where there are only two.
  for (unsigned bin = 1; bin <= bins; ++bin) {
    const Place place = bin_place(shape, bin);
    std::complex<long double> gap = widened(load(shape, shape.output, output, place.offset));
    for (Point from = 0; from < volume(shape.input.stored); ++from) {
      const Number value = rounded(shape, input_at(shape.input, signal, place.transform, from));
      gap -= widened(term_with(shape, value, from, factors(from, place.point)));
    }
    error += std::norm(gap);
  }
  return static_cast<double>(error / bins);
}

template <typename Scalar>
void write_as(const probe::Array& array, probe::Signal signal, Scalar* scalars) {
  Place impulse{-1};
  for_each_place(array, [&](std::int64_t, const Place& place) {
    if (signal.impulse != 0 && impulse.transform != place.transform) {
      impulse = {place.transform, impulse_point(array, place.transform)};
    }
    // Spares input_at() its search for the impulse at every other element.
    const double height = impulse.point == place.point ? signal.impulse : 0;
    const Number value = input_at(array, {signal.noise, height, signal.seed}, place.transform, place.point);
    scalars[array.real ? place.offset : 2 * place.offset] = static_cast<Scalar>(value.re);
    if (!array.real) scalars[2 * place.offset + 1] = static_cast<Scalar>(value.im);
  });
}

}  // namespace

void write_signal(const probe::Shape& shape, probe::Signal signal, void* input) {
  shape.single ? write_as(shape.input, signal, static_cast<float*>(input))
               : write_as(shape.input, signal, static_cast<double*>(input));
}

CheckResult check_results(const Arrays& arrays, const std::function<void()>& run) {
  const probe::Shape shape = probe::shape_of(problem_of(arrays.problem()));
  const Factors factors(shape);
  const auto observe = [&](probe::Signal signal, bool with_bins) {
    arrays.in().fill(probe::kPoison);
    arrays.out().fill(probe::kPoison);
    write_signal(shape, signal, arrays.in().data());
    run();
    probe::Totals totals = sum_output(shape, factors, signal, arrays.out().data());
    if (with_bins) totals.bin_square = bin_square(shape, factors, signal, arrays.out().data());
    if (with_bins && preserves_input(arrays.problem())) {
      for_each_place(shape.input, [&](std::int64_t, const Place& place) {
        if (has_changed(shape, signal, arrays.in().data(), place)) ++totals.changed;
      });
    }
    return totals;
  };
  const double tolerance = shape.single ? 5e-6 : 1e-14;
  CheckResult checked = verdict_on(shape, observe, {tolerance, tolerance}, Rigour::full);
  arrays.in().fill(0);
  return checked;
}

}  // namespace fftune::detail::host

#include "verify/verdict.hpp"

#include <fmt/core.h>

namespace fftune::detail {
namespace {

/// Against the whole output's size, so that elements that happen to be small do not count for more.
double relative_to_output(double square, const probe::Shape& shape, const probe::Totals& totals) {
  return std::sqrt(square / (totals.energy / static_cast<double>(shape.output.count)));
}

std::optional<std::string> impulse_or_linearity_fault(const probe::Shape& shape, const Observe& observe,
                                                      double tolerance, const probe::Totals& noise) {
  const probe::Totals impulse = observe(signals_for(shape)[1], false);
  const double worst = relative_to_output(impulse.worst_square, shape, impulse);
  if (!(worst <= (shape.single ? 5e-5 : 2e-12) && std::sqrt(impulse.error / impulse.energy) <= tolerance)) {
    return fmt::format("an impulse's response is off by {:.2g}", worst);
  }
  const probe::Totals both = observe(signals_for(shape)[2], false);
  const long double gap =
      std::abs(widened(both.checksum) - widened(noise.checksum) - widened(impulse.checksum));
  const double relative = static_cast<double>(gap) / std::sqrt(noise.energy + impulse.energy);
  if (!(relative <= tolerance)) return fmt::format("linearity is off by {:.2g}", relative);
  return std::nullopt;
}

}  // namespace

std::array<probe::Signal, 3> signals_for(const probe::Shape& shape) {
  const double height = 1 / shape.filter_amplitude;  // as strong as the noise
  return {{{1, 0}, {0, height}, {1, height}}};
}

CheckResult verdict_on(const probe::Shape& shape, const Observe& observe, Tolerance tolerance,
                       Rigour rigour) {
  const probe::Totals noise = observe(signals_for(shape)[0], true);
  if (!std::isfinite(noise.energy)) return {NAN, "some elements are not finite or were not written"};
  const double error = relative_to_output(noise.bin_square, shape, noise);
  if (!(error <= tolerance.bins)) return {error, fmt::format("sampled bins are off by {:.2g}", error)};
  if (noise.changed > 0) return {error, fmt::format("{} input elements were changed", noise.changed)};
  if (rigour == Rigour::bins) return {error, std::nullopt};
  return {error, impulse_or_linearity_fault(shape, observe, tolerance.whole, noise)};
}

}  // namespace fftune::detail

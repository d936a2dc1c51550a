#include "host/transform.hpp"

#include <algorithm>

namespace fftune::detail::host {

HostTransform::HostTransform(const Description& problem, int threads)
    : workers_(threads),
      precision_(problem.precision()),
      takes_signals_(has_signal_filter(problem)),
      factors_(factor_bytes(problem)) {
  if (!convolves(problem) || computes_between(problem)) return;
  const auto scale = static_cast<double>(scale_of(problem.fft(Side::output)));
  scales_ = {scale, problem.said.corr && problem.filter()->type.complex ? -scale : scale};
}

void HostTransform::execute(const void* in, void* out, std::int64_t batch, const OperandValues& operands,
                            const Buffer* room) {
  std::byte* const factors = (room != nullptr ? *room : factors_).data();
  if (operands.filter != nullptr) make_factors(operands.filter, factors);
  run(in, out, batch, operands, factors);
}

void HostTransform::make_factors(const void* filter, std::byte* factors) {
  takes_signals_ ? transform_filters(filter, factors) : fold(filter, factors_.size(), factors);
}

void HostTransform::fold(const void* spectra, std::size_t bytes, std::byte* factors) const {
  const auto scale = [&]<class Real>(Real* to) {
    constexpr std::int64_t kBlock = std::int64_t{1} << 16;  // numbers that are worth waking a thread
    const auto count = static_cast<std::int64_t>(bytes / sizeof(Real));
    workers_.run((count + kBlock - 1) / kBlock, [&](int /*worker*/, std::int64_t first, std::int64_t last) {
      const std::array<double, 2> scales = scales_;
      for (std::int64_t i = first * kBlock, end = std::min(last * kBlock, count); i < end; ++i)
        to[i] = static_cast<Real>(static_cast<const Real*>(spectra)[i] * scales[i & 1]);
    });
  };
  precision_ == Precision::f32 ? scale(reinterpret_cast<float*>(factors))
                               : scale(reinterpret_cast<double*>(factors));
}

}  // namespace fftune::detail::host

#include <array>

#include "host/lines.hpp"
#include "host/pass.hpp"

namespace fftune::detail::host {
namespace {

template <typename Real>
class PointwisePass final : public HostPass {
 public:
  explicit PointwisePass(const PassSpec& spec)
      : lines_(spec.dims, 1),
        multiplies_(spec.action == PassSpec::Action::multiply),
        parts_(static_cast<std::int64_t>(spec.to_parts())),
        scale_(static_cast<Real>(spec.scale)),
        imaginary_scale_(spec.inverse ? -scale_ : scale_) {}

  void run(const PassArguments& arguments) override {
    const auto run_lines = [this, &arguments](int /*worker*/, std::int64_t first, std::int64_t last) {
      for (std::int64_t i = first; i < last; ++i) {
        const LineTile line = lines_.tile(i, arguments.members);
        const Real* source = reinterpret_cast<const Real*>(arguments.from) + line.from * parts_;
        Real* data = reinterpret_cast<Real*>(arguments.to) + line.to * parts_;
        if (multiplies_) {
          multiply(source, data);
        } else {
          scale(source, data);
        }
      }
    };
    arguments.workers->run(lines_.tile_count(arguments.members), run_lines);
  }

 private:
  // Spelled out, since std::complex multiplies through a slow call that minds infinities.
  void multiply(const Real* factors, Real* data) const {
    const Dim along = lines_.along();
    const std::array scales{scale_, imaginary_scale_};
    for (std::int64_t i = 0; i < along.length; ++i) {
      const Real* given = factors + 2 * i * along.istride;
      const std::array factor{given[0] * scales[0], given[1] * scales[1]};
      Real* value = data + 2 * i * along.ostride;
      const Real real = value[0] * factor[0] - value[1] * factor[1];
      value[1] = value[0] * factor[1] + value[1] * factor[0];
      value[0] = real;
    }
  }

  void scale(const Real* source, Real* data) const {
    const Dim along = lines_.along();
    for (std::int64_t i = 0; i < along.length; ++i) {
      for (std::int64_t part = 0; part < parts_; ++part) {
        data[i * along.ostride * parts_ + part] = source[i * along.istride * parts_ + part] * scale_;
      }
    }
  }

  Lines lines_;
  bool multiplies_;
  std::int64_t parts_;
  Real scale_;
  Real imaginary_scale_;  ///< of a factor
};

}  // namespace

std::unique_ptr<HostPass> make_pointwise_pass(const PassSpec& spec, Precision precision) {
  if (precision == Precision::f32) return std::make_unique<PointwisePass<float>>(spec);
  return std::make_unique<PointwisePass<double>>(spec);
}

}  // namespace fftune::detail::host

#pragma once

#include <array>
#include <cstdint>

#include "graph/description.hpp"
#include "host/buffer.hpp"
#include "host/workers.hpp"

namespace fftune::detail::host {

/// A recipe, as values.
struct HostRecipe {
  static constexpr std::int64_t kPlainFftw = 0;

  std::int64_t tile = kPlainFftw;  ///< lines in a tile
  int threads = 1;
};

/// A recipe built for a problem or a pipeline. Filters take one way here, whatever then multiplies by them.
class HostTransform {
 public:
  HostTransform(const Description& problem, int threads);
  virtual ~HostTransform() = default;

  /// conv and corr only: packed, as the problem's words say.
  void set_filter(const void* filter) { make_factors(filter, factors_.data()); }
  /// A filter among the operands lies in `room`, of the size of factors(). Without one it replaces the kept
  /// filter.
  void execute(const void* in, void* out, std::int64_t batch, const OperandValues& operands = {},
               const Buffer* room = nullptr);
  /// All that set_filter() keeps: the spectra, which also hold the inverse's scale and corr's conjugation
  /// unless there is a spectrum expression. It may be swapped for another buffer of its size.
  Buffer& factors() { return factors_; }

 protected:
  /// Transforms filters that are signals, and passes their spectra through fold().
  virtual void transform_filters(const void* signals, std::byte* factors) = 0;
  virtual void run(const void* in, void* out, std::int64_t batch, const OperandValues& operands,
                   const std::byte* factors) = 0;
  /// The two may be equal.
  void fold(const void* spectra, std::size_t bytes, std::byte* factors) const;

  Workers workers_;

 private:
  void make_factors(const void* filter, std::byte* factors);

  Precision precision_;
  bool takes_signals_;
  std::array<double, 2> scales_ = {1, 1};  ///< of a spectrum's even and odd numbers
  Buffer factors_;
};

inline std::size_t factor_bytes(const Description& problem) {
  return problem.filter() != nullptr ? bytes_of(*problem.filter()) : 0;
}

}  // namespace fftune::detail::host

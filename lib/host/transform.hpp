#pragma once

#include <cstdint>
#include <cstring>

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

inline std::size_t spectra_bytes(const Description& problem) {
  return problem.filter() != nullptr ? bytes_of(*problem.filter()) : 0;
}

/// A recipe built for a problem or a pipeline. It treats filters as a GPU's plan does: signals are
/// transformed, a call's spectra are read where they lie, and set_filter() keeps a copy.
class HostTransform {
 public:
  HostTransform(const Description& problem, int threads)
      : workers_(threads), takes_signals_(has_signal_filter(problem)), spectra_(spectra_bytes(problem)) {}
  virtual ~HostTransform() = default;

  /// conv and corr only: packed, as the problem's words say.
  void set_filter(const void* filter) {
    if (takes_signals_) return transform_filters(filter, spectra_.data());
    std::memcpy(spectra_.data(), filter, spectra_.size());
  }
  /// The spectra of signals among the operands go to `room`. Without one they replace the kept ones.
  void execute(const void* in, void* out, std::int64_t batch, OperandValues operands = {},
               const Buffer* room = nullptr) {
    std::byte* const own = (room != nullptr ? *room : spectra_).data();
    if (operands.filter != nullptr && takes_signals_) transform_filters(operands.filter, own);
    if (operands.filter == nullptr || takes_signals_) operands.filter = own;
    run(in, out, batch, operands);
  }
  /// All that set_filter() keeps. It may be swapped for another buffer of its size.
  Buffer& spectra() { return spectra_; }

 protected:
  virtual void transform_filters(const void* signals, std::byte* spectra) = 0;
  /// The operands' filter is spectra here.
  virtual void run(const void* in, void* out, std::int64_t batch, const OperandValues& operands) = 0;

  Workers workers_;

 private:
  bool takes_signals_;
  Buffer spectra_;
};

}  // namespace fftune::detail::host

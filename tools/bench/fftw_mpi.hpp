#pragma once

#include <fftw3-mpi.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "fftune/distributed.hpp"
#include "graph/layout.hpp"

// The same distributed problem through FFTW's MPI library, for the benchmark and the tests. It scales
// nothing.
namespace fftune::bench {

/// FFTW's answer to slabs_of(). It allocates the same for both arrays.
inline mpi::Slabs fftw_slabs(MPI_Comm ranks, const Problem& problem, mpi::Transposed transposed) {
  std::vector<std::ptrdiff_t> shape(problem.shape.begin(), problem.shape.end());
  if (problem.kind != Kind::c2c) shape.back() = shape.back() / 2 + 1;
  mpi::Slab rows;
  mpi::Slab columns;
  fftw_mpi_init();
  const std::ptrdiff_t elements =
      fftw_mpi_local_size_transposed(static_cast<int>(shape.size()), shape.data(), ranks, &rows.count,
                                     &rows.first, &columns.count, &columns.first);
  rows.bytes = columns.bytes = elements * 2 * detail::scalar_bytes(problem.precision);
  return {transposed == mpi::Transposed::input ? columns : rows,
          transposed == mpi::Transposed::output ? columns : rows};
}

/// FFTW's functions for one precision.
template <class Real, auto kInit, auto kC2c, auto kR2c, auto kC2r, auto kExecute, auto kDestroy>
struct FftwMpi {
  static std::function<void()> plan(MPI_Comm ranks, const Problem& problem, void* in, void* out,
                                    unsigned flags) {
    using Complex = Real[2];
    const std::vector<std::ptrdiff_t> shape(problem.shape.begin(), problem.shape.end());
    const auto axes = static_cast<int>(shape.size());
    const auto make = [&] {
      if (problem.kind == Kind::r2c)
        return kR2c(axes, shape.data(), static_cast<Real*>(in), static_cast<Complex*>(out), ranks, flags);
      if (problem.kind == Kind::c2r)
        return kC2r(axes, shape.data(), static_cast<Complex*>(in), static_cast<Real*>(out), ranks, flags);
      return kC2c(axes, shape.data(), static_cast<Complex*>(in), static_cast<Complex*>(out), ranks,
                  detail::is_inverse(problem) ? FFTW_BACKWARD : FFTW_FORWARD, flags);
    };
    kInit();
    const auto made = make();
    if (made == nullptr) throw std::runtime_error("FFTW has no plan for " + problem.text());
    return [plan = std::shared_ptr<std::remove_pointer_t<decltype(made)>>(made, kDestroy)] {
      kExecute(plan.get());
    };
  }
};

/// Collective. Gives what executes the plan. `flags` are the planner's, such as FFTW_MEASURE.
inline std::function<void()> fftw_mpi_plan(MPI_Comm ranks, const Problem& problem, mpi::Transposed transposed,
                                           void* in, void* out, unsigned flags) {
  using Single = FftwMpi<float, fftwf_mpi_init, fftwf_mpi_plan_dft, fftwf_mpi_plan_dft_r2c,
                         fftwf_mpi_plan_dft_c2r, fftwf_execute, fftwf_destroy_plan>;
  using Double = FftwMpi<double, fftw_mpi_init, fftw_mpi_plan_dft, fftw_mpi_plan_dft_r2c,
                         fftw_mpi_plan_dft_c2r, fftw_execute, fftw_destroy_plan>;
  if (transposed == mpi::Transposed::input) flags |= FFTW_MPI_TRANSPOSED_IN;
  if (transposed == mpi::Transposed::output) flags |= FFTW_MPI_TRANSPOSED_OUT;
  return (problem.precision == Precision::f32 ? Single::plan : Double::plan)(ranks, problem, in, out, flags);
}

}  // namespace fftune::bench

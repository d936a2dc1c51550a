#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "fft/strategy.hpp"
#include "runtime/adaptive/improvable.hpp"

namespace fftune::detail {

/// Making a cuFFT plan, or only asking for its size, waits for every stream and can break another thread's
/// capture. So a search makes none, and borrows what runs a whole problem by its plain recipe.
struct Loan {
  Description problem;
  std::size_t scratch_bytes = 0;
  std::function<void(const Call&)> run;
};

/// An FFT problem on device data that a program is running.
struct RunningFft {
  Task task;                                ///< as for FftTunable
  Options options;                          ///< with the device as an ordinal
  std::vector<Loan> loans;                  ///< for the problem, and for its filters if the probes have one
  std::function<std::size_t()> held_bytes;  ///< by what runs it now, out of the same budget
  std::optional<std::size_t> workspace_bytes{};
  bool settles = false;  ///< whether take_over() settles the transform
  /// As Improvable::take_over(). The transform is compiled, and null if the recipe is not new.
  std::function<void(const TuneResult&, std::shared_ptr<Transform>)> take_over{};
  bool runs_chosen = true;  ///< whether that very transform is to run, and so should come loaded
  std::function<bool(const Transform&)> can_run{};  ///< if set, what may take over. The worker asks it.
};

/// The device is current, and the thread's capture mode is relaxed, here and in every review. The search
/// needs prepare_idle_watches().
std::unique_ptr<Improvable> improvable(RunningFft running);

}  // namespace fftune::detail

#pragma once

#include <cstdint>
#include <optional>

#include "runtime/adaptive/improvable.hpp"

namespace fftune::detail {

/// Does the steps of trials in pieces, each of which is enqueued now and read later. It holds the arrays.
class Trials {
 public:
  /// Ends the search. It is no candidate's fault.
  struct NoRoom : Error {
    using Error::Error;
  };

  explicit Trials(Improvable& work) : work_(work) {}

  /// The step's next piece, on an idle device. Throws NoRoom.
  void enqueue(const TrialStep& step, cudaStream_t caller);
  bool is_in_flight() const noexcept { return in_flight_ != nullptr; }
  /// The seconds that the piece took, or nothing if it has not ended within so many more.
  std::optional<double> read(double seconds);
  /// Once the step's last piece has been read.
  std::optional<StepResult> take_result() { return std::exchange(result_, std::nullopt); }

  bool has_arrays() const noexcept { return readiness_ != Readiness::none; }
  /// A step that is under way will get them again.
  void give_back() noexcept;

 private:
  enum class Readiness : std::uint8_t { none, arrays, cold, ready };

  /// Sets the result if this is the last.
  void run_piece(const TrialStep& step, cudaStream_t caller);

  Improvable& work_;
  Readiness readiness_ = Readiness::none;
  const Recipe* in_flight_ = nullptr;
  std::optional<StepResult> result_;
};

}  // namespace fftune::detail

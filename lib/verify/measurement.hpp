#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fftune/result.hpp"

namespace fftune::detail {

struct ContenderResult {
  std::string name;
  double time_ms = 0;  ///< 0 if it declined
  double error = 0;
  std::optional<std::string> fault;  ///< why it declined, or what is wrong with its result
};

/// Times are medians, and 0 where there is none.
struct Measurement {
  TuneResult result;
  double time_ms = 0;
  double baseline_ms = 0;  ///< plain FFTW, or PlainCufft if the device has room for it
  double patient_ms = 0;   ///< cuFFT with the patient JIT, for a bare FFT on the device
  double floor_ms = 0;     ///< a copy of as many bytes; for data on the host, over the link both ways at once
  double error = 0;        ///< relative L2, over sampled bins, or over all of a pipeline's output
  std::optional<std::string> fault;
  std::vector<ContenderResult> contenders;
};

}  // namespace fftune::detail

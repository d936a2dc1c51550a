#pragma once

#include <map>
#include <string>
#include <vector>

#include "device/buffer.hpp"
#include "expression_flags.hpp"
#include "npy/array.hpp"

namespace fftune::cli {

/// The files of `run --array` and the numbers of `run --scalar`.
class FileOperands {
 public:
  /// Opens the files. Throws InputError.
  explicit FileOperands(const CommandLine& arguments);

  void declare(Pipeline& pipeline, const Named& array) const;
  /// Copies the arrays to the device, unless that is the host. A converted copy goes beside `neighbour` if
  /// memory is short.
  void upload(int device, const std::string& neighbour);
  const fftune::Operands& operands() const { return operands_; }

 private:
  std::map<std::string, npy::InputArray> files_;
  std::vector<detail::DeviceBuffer> buffers_;
  fftune::Operands operands_;
};

}  // namespace fftune::cli

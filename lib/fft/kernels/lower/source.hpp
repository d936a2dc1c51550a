#pragma once

#include <span>
#include <string>

#include "fft/kernels/lower/launch.hpp"

namespace fftune::passes {

/// The C++ of the kernel that runs one or more passes. The last two are names in fftune::kernels.
struct Entry {
  std::string configs;    ///< a struct for each pass, which holds its Kernel as a constant
  std::string arguments;  ///< their type
  std::string body;       ///< the function to call with them
};

/// The structs' names start with `name`.
Entry entry_of(std::span<const LoweredKernel> specs, const std::string& name);

/// What NVRTC compiles, and the name of the kernel in it.
std::string kernel_source(std::span<const LoweredKernel> specs);
std::string kernel_name(std::span<const LoweredKernel> specs);

}  // namespace fftune::passes

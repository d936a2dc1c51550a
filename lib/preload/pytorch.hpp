#pragma once

namespace fftune::detail::preload {

/// Finds PyTorch if the program has loaded it by now. Too slow to do for each execution.
void look_for_pytorch() noexcept;

/// Whether torch.use_deterministic_algorithms(True) is in force.
bool pytorch_wants_equal_bits() noexcept;

}  // namespace fftune::detail::preload

// The little of libtorch_cpu.so that the preload asks.
#include "mock_torch.hpp"

namespace at {

Context& globalContext() {
  static Context context;
  return context;
}

bool Context::deterministicAlgorithms() const { return is_deterministic; }

}  // namespace at

#pragma once

// NOLINTBEGIN(readability-identifier-naming)
namespace at {

struct [[gnu::visibility("default")]] Context {
  bool deterministicAlgorithms() const;

  bool is_deterministic = false;
};

[[gnu::visibility("default")]] Context& globalContext();

}  // namespace at
// NOLINTEND(readability-identifier-naming)

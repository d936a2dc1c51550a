#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "fft/transform.hpp"

namespace fftune::detail {

/// Checks that the GPU can use the pointers of a plan's calls, and throws InputError. It remembers the
/// allocations of the last ones that passed, since asking CUDA costs a small call a tenth of its time.
class ArrayChecks {
 public:
  explicit ArrayChecks(const Description& problem);

  Location input(const void* pointer, bool capturing) { return check(pointer, input_, capturing); }
  Location output(const void* pointer, bool capturing) { return check(pointer, output_, capturing); }
  /// The named arrays, the filter and the outputs after the first.
  void operands(const OperandValues& values, bool capturing);

 private:
  struct Role {
    std::string name;
    std::size_t alignment = 1;
    std::array<std::span<const std::byte>, 8> passed = {};
    std::size_t count = 0;
  };

  Location check(const void* pointer, Role& role, bool capturing, bool is_operand = false) const;

  std::string text_;
  bool is_on_device_;
  Role input_;
  Role output_;
  Role filter_;
  std::vector<Role> arrays_;
  std::vector<Role> more_outputs_;
};

}  // namespace fftune::detail

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "fft/transform.hpp"

namespace fftune::detail {

/// Checks the pointers of a plan's calls, and throws InputError. It remembers the last ones that passed, so
/// that a loop does not ask CUDA about them each time.
class ArrayChecks {
 public:
  explicit ArrayChecks(const Description& problem);

  Location input(const void* pointer, bool capturing) { return check(pointer, input_, capturing); }
  Location output(const void* pointer, bool capturing) { return check(pointer, output_, capturing); }
  /// The named arrays and the filter.
  void operands(const OperandValues& values, const Call& call);

 private:
  struct Role {
    std::string name;
    std::size_t alignment = 1;
    std::size_t bytes = 0;  ///< that the output must leave alone
    std::array<const void*, 8> passed = {};
    std::size_t count = 0;
  };

  Location check(const void* pointer, Role& role, bool capturing, bool is_operand = false) const;

  std::string text_;
  bool is_on_device_;
  Role input_;
  Role output_;
  Role filter_;
  std::vector<Role> arrays_;
  // Of the output, in bytes.
  std::int64_t batch_;
  std::int64_t granule_;
  std::int64_t output_bytes_;
  std::int64_t granule_bytes_;
};

}  // namespace fftune::detail

#include "fft/plan/arrays.hpp"

#include <algorithm>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "device/driver.hpp"
#include "fftune/plan.hpp"
#include "graph/layout.hpp"

namespace fftune::detail {
namespace {

/// From the current device: another's memory has no address there unless peer access is on.
bool is_reachable(const void* pointer) {
  static const bool has_one_gpu = gpu_count() == 1;
  cudaPointerAttributes attributes{};
  return has_one_gpu || cudaPointerGetAttributes(&attributes, pointer) != cudaSuccess ||
         attributes.devicePointer != nullptr;
}

/// Of device memory. A program's own allocator cuts many arrays from one.
std::span<const std::byte> allocation_of(const void* pointer) {
  static auto* const get = driver_function<decltype(cuMemGetAddressRange)>("cuMemGetAddressRange");
  const auto* const byte = static_cast<const std::byte*>(pointer);
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  CUdeviceptr first = 0;
  std::size_t bytes = 0;
  if (get == nullptr || get(&first, &bytes, address) != CUDA_SUCCESS) return {byte, 1};
  return {byte - (address - first), bytes};
}

}  // namespace

ArrayChecks::ArrayChecks(const Description& problem)
    : text_(problem.text()),
      is_on_device_(is_on_device(problem)),
      input_{"input", problem.inplace ? std::max(input_element_bytes(problem), output_element_bytes(problem))
                                      : input_element_bytes(problem)},
      output_{"output", output_element_bytes(problem)} {
  for (const Tensor& array : problem.arrays())
    arrays_.push_back({"array '" + array.name + "'", bytes_of(array.type)});
  for (const Tensor& output : problem.more_outputs)
    more_outputs_.push_back({"output '" + output.name + "'", bytes_of(output.type)});
  if (problem.filter() != nullptr) filter_ = {"filter", bytes_of(given_filter(problem).type)};
}

Location ArrayChecks::check(const void* pointer, Role& role, bool capturing, bool is_operand) const {
  if (!is_aligned_to(pointer, role.alignment)) {
    throw InputError("the " + role.name + " of " + text_ + " must be aligned to " +
                     std::to_string(role.alignment) + " bytes");
  }
  const auto holds = [pointer](std::span<const std::byte> range) {
    return reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(range.data()) <
           range.size();
  };
  if (std::ranges::any_of(role.passed, holds)) return Location::device;
  // What a graph allocates has an address while it is captured, but CUDA knows of no memory there yet.
  if (capturing && (is_operand || is_on_device_)) return Location::device;
  const Location location = locate(pointer);
  if (location == Location::device && !is_reachable(pointer)) {
    throw InputError("the " + role.name + " is on another GPU than the plan for " + text_);
  }
  if (is_operand && location != Location::device) {
    throw InputError("the " + role.name + " of " + text_ + " is host memory, but operands lie on the device");
  }
  if (!is_operand && !is_on_device_) return location;
  if (location == Location::pageable) {
    throw InputError("the " + role.name + " is ordinary host memory, but the plan for " + text_ +
                     " is for the device; add data=pageable to the problem");
  }
  role.passed[role.count++ % role.passed.size()] = location == Location::device
                                                       ? allocation_of(pointer)
                                                       : std::span(static_cast<const std::byte*>(pointer), 1);
  return Location::device;
}

void ArrayChecks::operands(const OperandValues& values, bool capturing) {
  for (std::size_t i = 0; i < arrays_.size(); ++i) check(values.arrays.at(i), arrays_[i], capturing, true);
  for (std::size_t k = 0; k < more_outputs_.size(); ++k)
    check(values.more_outputs.at(k), more_outputs_[k], capturing, true);
  if (values.filter != nullptr) check(values.filter, filter_, capturing, true);
}

}  // namespace fftune::detail

#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "fftune/result.hpp"
#include "problem/pipeline_access.hpp"

namespace fftune::python {

namespace nb = nanobind;

/// Python passes pointers and streams as integers. It has checked the arrays behind them.
using Address = std::uintptr_t;

template <class Pointer = void*>
Pointer pointer_at(Address address) {
  return reinterpret_cast<Pointer>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// The library's, with the order in which calls give its operands.
struct BoundDescription {
  detail::Description problem;
  std::vector<std::string> arrays;
  std::vector<detail::Scalar> scalars;
  std::set<std::string> named;  ///< by the expressions

  Pipeline pipeline(Location at = Location::device) const {
    return detail::PipelineAccess::pipeline(located(problem, at));
  }

  /// `pointers` holds the arrays, the filter if there is one, and any further outputs. A complex scalar takes
  /// two `values`.
  Operands operands(const std::vector<Address>& pointers, const std::vector<double>& values) const {
    Operands given;
    for (std::size_t i = 0; i < arrays.size(); ++i) given.array(arrays[i], pointer_at(pointers.at(i)));
    std::size_t next = 0;
    for (const detail::Scalar& scalar : scalars) {
      const double real = values.at(next++);
      given.scalar(scalar.name, {real, scalar.complex ? values.at(next++) : 0});
    }
    next = arrays.size();
    if (problem.filter() != nullptr) given.filter(pointer_at(pointers.at(next++)));
    for (const detail::Tensor& output : problem.more_outputs)
      given.output(output.name, pointer_at(pointers.at(next++)));
    return given;
  }
};

/// What all plans have in common, for a caller without the GIL.
struct Runnable {
  virtual ~Runnable() = default;
  virtual std::size_t scratch_bytes() const { return 0; }
  /// Takes operands as BoundDescription::operands(). False, with nothing run, if the scratch is too small.
  virtual bool run(Address in, Address out, std::span<std::byte> scratch, Address stream,
                   const std::vector<Address>& pointers, const std::vector<double>& values) = 0;

  /// Set by such a caller, since Python drops the plans that it has not seen run.
  std::atomic<bool> ran_unseen = false;
};

/// Of the capture that the stream is in, or 0. No two have the same.
std::int64_t capture_number(int device, Address stream);

/// The fields of Python's fftune.Result.
inline nb::dict fields_of(const TuneResult& result) {
  nb::dict fields;
  fields["problem"] = result.problem;
  fields["device"] = result.device;
  fields["source"] = to_string(result.source);
  fields["recipe"] = result.recipe.text();
  fields["time_ms"] = result.time_ms;
  fields["baseline_ms"] = result.baseline_ms;
  fields["workspace_bytes"] = result.workspace_bytes;
  fields["trials"] = result.trials;
  fields["tune_seconds"] = result.tune_seconds;
  return fields;
}

void bind_advisor(nb::module_& module);
void bind_captures(nb::module_& module);
void bind_description(nb::module_& module);
void bind_detours(nb::module_& module);
void bind_gpu_plan(nb::module_& module);
void bind_host_plan(nb::module_& module);
void bind_jax(nb::module_& module);
void bind_options(nb::module_& module);

}  // namespace fftune::python

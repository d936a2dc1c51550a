// Plans on the CPU. A build without FFTW leaves this file out.

#include "bindings.hpp"
#include "fftune/host.hpp"
#include "watch.hpp"

namespace fftune::python {
namespace {

class CpuPlan {
 public:
  CpuPlan(Description description, Options options, const nb::callable& show)
      : description_(std::move(description)) {
    options.device = kHostDevice;
    plan_.reset(watched(options, show, [&](const Options& given) {
                  return std::make_unique<HostPlan>(description_.pipeline(), given);
                }).release());
  }

  /// Takes the arguments of GpuPlan::execute, so that Python calls both alike.
  int execute(Address in, Address out, Address /*scratch*/, std::size_t /*scratch_bytes*/, Address /*stream*/,
              const std::vector<Address>& pointers, const std::vector<double>& values) {
    const WithoutGil released;
    plan_->execute(pointer_at(in), pointer_at(out), description_.operands(pointers, values));
    return 0;
  }

  nb::dict result() const { return fields_of(plan_->result()); }
  std::size_t held_bytes() const { return plan_->result().workspace_bytes; }

 private:
  Description description_;
  std::unique_ptr<HostPlan, PlanDeleter> plan_;
};

}  // namespace

void bind_host_plan(nb::module_& module) {
  nb::class_<CpuPlan>(module, "CpuPlan")
      .def(nb::init<Description, fftune::Options, const nb::callable&>())
      .def("execute", &CpuPlan::execute)
      .def_prop_ro("result", &CpuPlan::result)
      .def_prop_ro("held_bytes", &CpuPlan::held_bytes)
      .def_prop_ro("scratch_bytes", [](const CpuPlan&) { return 0; });
}

}  // namespace fftune::python

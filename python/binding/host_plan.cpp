// Plans on the CPU. A build without FFTW leaves this file out.

#include <mutex>

#include "bindings.hpp"
#include "fftune/host.hpp"
#include "host/tunable.hpp"
#include "runtime/config/settings.hpp"
#include "watch.hpp"

namespace fftune::python {
namespace {

/// All equal calls share one. A HostPlan runs one call at a time, so threads that find it busy take spares.
class CpuPlan : public Runnable {
 public:
  CpuPlan(BoundDescription description, Options options, const nb::callable& show)
      : description_(std::move(description)), for_spares_(std::move(options)) {
    for_spares_.device = kHostDevice;
    state_.reset(watched(for_spares_, show, [&](const Options& given) {
                   return std::make_unique<State>(description_.pipeline(), given);
                 }).release());
    if (detail::resolve(for_spares_).mode != Mode::off) for_spares_.mode = Mode::cache_only;
  }

  /// Takes the arguments of GpuPlan::execute, so that Python calls both alike.
  int execute(Address in, Address out, Address /*scratch*/, std::size_t /*scratch_bytes*/, Address /*stream*/,
              const std::vector<Address>& pointers, const std::vector<double>& values) {
    const WithoutGil released;
    run(in, out, {}, 0, pointers, values);
    return 0;
  }

  bool run(Address in, Address out, std::span<std::byte> /*scratch*/, Address /*stream*/,
           const std::vector<Address>& pointers, const std::vector<double>& values) override {
    const std::unique_lock first(state_->in_use, std::try_to_lock);
    std::unique_ptr<HostPlan> spare = first ? nullptr : take_spare();
    (spare ? *spare : state_->plan)
        .execute(pointer_at(in), pointer_at(out), description_.operands(pointers, values));
    if (spare) {
      const std::scoped_lock lock(state_->mutex);
      state_->spares.push_back(std::move(spare));
    }
    return true;
  }

  nb::dict result() const { return fields_of(state_->plan.result()); }

  std::size_t held_bytes() const {
    const TuneResult& result = state_->plan.result();
    const std::size_t tables = detail::host::Executor::Schedule(core_of(description_.problem),
                                                                detail::host::method_of(result.recipe))
                                   .fftw_tables;
    const std::scoped_lock lock(state_->mutex);
    return (result.workspace_bytes + tables) * (1 + state_->spares.size());
  }

 private:
  struct State {
    State(const Pipeline& pipeline, const Options& options) : plan(pipeline, options) {}

    HostPlan plan;
    std::mutex in_use;
    std::mutex mutex;  ///< guards the rest
    std::vector<std::unique_ptr<HostPlan>> spares;
    const TuneResult* spares_follow = &plan.result();
  };

  /// Null if there is no room for one.
  std::unique_ptr<HostPlan> take_spare() {
    std::unique_lock lock(state_->mutex);
    const TuneResult* const result = &state_->plan.result();
    if (std::exchange(state_->spares_follow, result) != result) state_->spares.clear();
    if (!state_->spares.empty()) {
      std::unique_ptr<HostPlan> spare = std::move(state_->spares.back());
      state_->spares.pop_back();
      return spare;
    }
    lock.unlock();
    try {
      return std::make_unique<HostPlan>(description_.pipeline(), for_spares_);
    } catch (const OutOfMemory&) {
      return nullptr;
    }
  }

  BoundDescription description_;
  Options for_spares_;
  std::unique_ptr<State, PlanDeleter> state_;
};

}  // namespace

void bind_host_plan(nb::module_& module) {
  nb::class_<CpuPlan, Runnable>(module, "CpuPlan")
      .def(nb::init<BoundDescription, fftune::Options, const nb::callable&>())
      .def("execute", &CpuPlan::execute)
      .def_prop_ro("result", &CpuPlan::result)
      .def_prop_ro("held_bytes", &CpuPlan::held_bytes);
}

}  // namespace fftune::python

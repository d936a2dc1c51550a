#include <algorithm>
#include <mutex>

#include "bindings.hpp"
#include "device/cuda.hpp"
#include "device/memory_gate.hpp"
#include "device/stream.hpp"
#include "fft/plan/families.hpp"
#include "fft/strategies/table.hpp"
#include "fft/tuning/choose.hpp"
#include "graph/sizes.hpp"
#include "watch.hpp"

namespace fftune::python {
namespace {

using detail::PlanAccess;

constexpr std::int64_t kWrongScratch = -1;

/// Makes a plan, or what holds one, on the device of the options.
template <class Make>
auto* make_on_gpu(Options options, const nb::callable& show, const Make& make) {
  options.device = detail::resolve_device(options.device);
  const auto on_device = [&](const Options& given) {
    const detail::DeviceGuard guard(given.device);
    const detail::RelaxedCapture relaxed;
    return make(given);
  };
  return watched(options, show, on_device).release();
}

/// For arrays on a GPU. All equal calls share one, so each brings whatever it writes.
class GpuPlan : public Runnable {
 public:
  /// `waits` makes each call synchronous.
  GpuPlan(BoundDescription description, int device, bool waits, detail::SizedPlan* plan)
      : description_(std::move(description)), device_(device), waits_(waits), plan_(plan) {}

  /// Gives capture_number(). Or kWrongScratch, with nothing run, if the plan now wants another size of it.
  std::int64_t execute(Address in, Address out, Address scratch, std::size_t scratch_bytes,
                       Address stream_address, const std::vector<Address>& pointers,
                       const std::vector<double>& values) {
    if (scratch_bytes != plan().scratch_bytes()) return kWrongScratch;
    const WithoutGil released;
    if (!run(in, out, {pointer_at<std::byte*>(scratch), scratch_bytes}, stream_address, pointers, values))
      return kWrongScratch;
    if (waits_) {
      const detail::DeviceGuard guard(device_);
      const detail::RelaxedCapture relaxed;
      detail::check(cudaStreamSynchronize(pointer_at<cudaStream_t>(stream_address)),
                    "waiting for a transform");
    }
    return capture_number(device_, stream_address);
  }

  bool run(Address in, Address out, std::span<std::byte> scratch, Address stream,
           const std::vector<Address>& pointers, const std::vector<double>& values) override {
    std::optional<Operands> operands;
    if (!pointers.empty() || !values.empty()) operands.emplace(description_.operands(pointers, values));
    return plan_->execute(pointer_at(in), pointer_at(out), operands ? &*operands : nullptr, scratch,
                          pointer_at<cudaStream_t>(stream));
  }

  void stand_by(Address stream) {
    const WithoutGil released;
    plan_->stand_by(pointer_at<cudaStream_t>(stream));
  }

  Plan& plan() const { return plan_->plan(); }
  std::size_t scratch_bytes() const override { return plan().scratch_bytes(); }
  std::size_t held_bytes() const { return plan_->held_bytes(); }

 private:
  BoundDescription description_;
  int device_;
  bool waits_;
  std::unique_ptr<detail::SizedPlan, PlanDeleter> plan_;
};

/// As the library's. It makes every GpuPlan.
class BoundFamilies {
 public:
  BoundFamilies(int device, bool waits) : device_(device), waits_(waits) {}

  /// If it gives a plan, that takes the description's contents.
  GpuPlan* join(BoundDescription& description, const BoundDescription& rounded) {
    std::unique_ptr<detail::SizedPlan> plan = families_.join(description.problem, rounded.problem);
    return plan ? new GpuPlan(std::move(description), device_, waits_, plan.release()) : nullptr;
  }

  GpuPlan* make(const BoundDescription& description, const BoundDescription& rounded, const Options& options,
                Address stream, const nb::callable& show) {
    detail::SizedPlan* const plan = make_on_gpu(options, show, [&](const Options& given) {
      return families_.make(description.problem, rounded.problem, given, pointer_at<cudaStream_t>(stream));
    });
    return new GpuPlan(description, device_, waits_, plan);
  }

 private:
  int device_;
  bool waits_;
  detail::Families families_;
};

/// Sends arrays in host memory through a GPU. Its stream is its own, so that it neither waits for the
/// program's work nor touches a capture.
class StreamedPlan : public Runnable {
 public:
  StreamedPlan(BoundDescription description, const Options& options, const nb::callable& show)
      : description_(std::move(description)), state_(make_on_gpu(options, show, [&](const Options& given) {
          auto state = std::make_unique<State>(description_.pipeline(Location::pageable), given);
          const detail::Description& problem = description_.problem;
          for (const std::string& name : description_.arrays)
            state->copies.emplace_back(
                bytes_of(*std::ranges::find(problem.arrays(), name, &detail::Tensor::name)));
          if (problem.filter() != nullptr) state->copies.emplace_back(bytes_of(given_filter(problem)));
          for (const detail::Tensor& output : problem.more_outputs)
            state->copies.emplace_back(bytes_of(output));
          return state;
        })) {}

  /// Takes the arguments of GpuPlan::execute, so that Python calls both alike.
  int execute(Address in, Address out, Address /*scratch*/, std::size_t /*scratch_bytes*/, Address /*stream*/,
              const std::vector<Address>& pointers, const std::vector<double>& values) {
    const WithoutGil released;
    run(in, out, {}, 0, pointers, values);
    return 0;
  }

  bool run(Address in, Address out, std::span<std::byte> /*scratch*/, Address /*stream*/,
           const std::vector<Address>& on_host, const std::vector<double>& values) override {
    std::vector<Address> pointers = on_host;
    const std::scoped_lock lock(state_->mutex);
    const detail::DeviceGuard guard(state_->device);
    const detail::RelaxedCapture relaxed;
    const std::size_t inputs = state_->copies.size() - description_.problem.more_outputs.size();
    for (std::size_t i = 0; i < state_->copies.size(); ++i) {
      pointers.at(i) = reinterpret_cast<Address>(state_->copies[i].data());
      if (i < inputs) copy(pointers[i], on_host[i], state_->copies[i].size());
    }
    state_->plan.execute(pointer_at(in), pointer_at(out), description_.operands(pointers, values),
                         state_->stream.get());
    for (std::size_t i = inputs; i < state_->copies.size(); ++i)
      copy(on_host[i], pointers[i], state_->copies[i].size());
    state_->stream.synchronize();
    return true;
  }

  Plan& plan() const { return state_->plan; }
  std::size_t held_bytes() const {
    std::size_t bytes = PlanAccess::held_bytes(state_->plan);
    for (const Workspace& copy : state_->copies) bytes += copy.size();
    return bytes;
  }

 private:
  struct State {
    State(const Pipeline& pipeline, const Options& options)
        : device(options.device), plan(pipeline, options, stream.get()) {}

    int device;
    detail::Stream stream;
    Plan plan;
    std::vector<Workspace> copies;
    std::mutex mutex;
  };

  void copy(Address to, Address from, std::size_t bytes) const {
    detail::check(
        cudaMemcpyAsync(pointer_at(to), pointer_at(from), bytes, cudaMemcpyDefault, state_->stream.get()),
        "copying an operand or a result across the link");
  }

  BoundDescription description_;
  std::unique_ptr<State, PlanDeleter> state_;
};

/// Whether a lack of free memory could fail a plan, or cut it into small tiles.
bool is_memory_short(const BoundDescription& description, int device) {
  constexpr std::size_t kForKernelsAndTables = std::size_t{256} << 20;
  const std::size_t arrays = description.problem.input_bytes() + description.problem.output_bytes();
  const WithoutGil released;
  return detail::free_memory(device).value_or(0) < kForKernelsAndTables + 4 * arrays;
}

void tune_together(const std::vector<BoundDescription>& descriptions,
                   const std::vector<BoundDescription>& of_any_size, const Options& options, double seconds,
                   Address stream, const nb::callable& show) {
  std::vector<detail::Description> problems;
  for (const BoundDescription& one : descriptions)
    problems.push_back(detail::PipelineAccess::problem(one.pipeline()));
  // A bare problem's winner serves nearby batches as it is.
  for (const BoundDescription& one : of_any_size)
    problems.push_back(what_varies(one.problem) == detail::Varies::batch
                           ? one.problem
                           : opened(one.problem).value_or(one.problem));
  watched(options, show, [&](const Options& given) {
    const detail::DeviceGuard guard(given.device);
    const detail::RelaxedCapture relaxed;
    detail::choose_together(problems, given, seconds, pointer_at<cudaStream_t>(stream));
  });
}

template <class Bound>
nb::class_<Bound, Runnable> bind_plan(nb::module_& module, const char* name) {
  return nb::class_<Bound, Runnable>(module, name)
      .def("execute", &Bound::execute)
      .def_prop_ro("result", [](const Bound& self) { return fields_of(self.plan().result()); })
      .def_prop_ro("held_bytes", &Bound::held_bytes);
}

}  // namespace

void bind_gpu_plan(nb::module_& module) {
  module.attr("WRONG_SCRATCH") = kWrongScratch;
  module.def("is_memory_short", is_memory_short);
  module.def("tune_together", tune_together);
  bind_plan<GpuPlan>(module, "GpuPlan").def("stand_by", &GpuPlan::stand_by);
  nb::class_<BoundFamilies>(module, "Families")
      .def(nb::init<int, bool>())
      .def("join", &BoundFamilies::join)
      .def("make", &BoundFamilies::make);
  bind_plan<StreamedPlan>(module, "StreamedPlan")
      .def(nb::init<BoundDescription, const Options&, const nb::callable&>());
}

}  // namespace fftune::python

// The handler of XLA's custom calls. A call's one attribute is text that says all of its work, so an
// executable needs nothing from the process that made it. Python turns that text into a plan once; later
// calls take no GIL.
//
// It uses only the oldest part of XLA's C interface, so the header of any jaxlib from 0.6 on builds it.

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "bindings.hpp"
#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "fftune/error.hpp"
#include "fftune/options.hpp"
#include "gil.hpp"
#include "xla/ffi/api/c_api.h"

namespace fftune::python {
namespace {

/// A plan with its numbers. Python keeps one for as long as it keeps the plan, and each call that runs it
/// does.
struct XlaCall {
  struct Work {
    nb::object owner;
    Runnable* plan;
    std::vector<double> values;
  };

  XlaCall(const nb::object& plan, std::vector<double> values)
      : work(new Work{plan, nb::cast<Runnable*>(plan), std::move(values)}, [](Work* ended) {
          const nb::gil_scoped_acquire held;
          std::default_delete<Work>()(ended);
        }) {}

  std::shared_ptr<Work> work;
};

struct Handler {
  nb::object bind;  ///< from the text, the device and the stream to an XlaCall
  int minor_version = 0;
  std::mutex mutex;
  std::map<std::tuple<int, std::string>, std::weak_ptr<XlaCall::Work>, std::less<>> known;
};
Handler& handler = *new Handler;

std::shared_ptr<XlaCall::Work> work_for(std::string_view text, int device, Address stream) {
  {
    const std::scoped_lock lock(handler.mutex);
    const auto found = handler.known.find(std::tuple(device, text));
    if (found != handler.known.end())
      if (auto work = found->second.lock()) return work;
  }
  const nb::gil_scoped_acquire held;
  try {
    const nb::object call = handler.bind(nb::str(text.data(), text.size()), device, stream);
    const std::shared_ptr<XlaCall::Work> work = nb::cast<const XlaCall&>(call).work;
    const std::scoped_lock lock(handler.mutex);
    std::erase_if(handler.known, [](const auto& entry) { return entry.second.expired(); });
    handler.known[{device, std::string(text)}] = work;
    return work;
  } catch (const nb::python_error& error) {
    throw Error(nb::str("{}: {}").format(error.type().attr("__name__"), error.value()).c_str());
  }
}

/// Calls a function of XLA's interface. False if it fails.
template <class Arguments>
bool ask(const XLA_FFI_CallFrame& frame, XLA_FFI_Error* (*function)(Arguments*), Arguments& arguments) {
  arguments.struct_size = sizeof arguments;
  arguments.ctx = frame.ctx;
  XLA_FFI_Error_Destroy_Args failure{};
  failure.struct_size = sizeof failure;
  failure.error = function(&arguments);
  if (failure.error == nullptr) return true;
  frame.api->XLA_FFI_Error_Destroy(&failure);
  return false;
}

/// From XLA's pool, which lends it again only to later work on the same stream.
class Scratch {
 public:
  Scratch(const XLA_FFI_CallFrame& frame, std::size_t bytes) : frame_(frame), bytes_(bytes) {
    if (bytes == 0) return;
    // XLA refuses our alignment.
    block_.size = bytes + detail::kDeviceAlignment;
    block_.alignment = 1;
    if (!ask(frame, frame.api->XLA_FFI_DeviceMemory_Allocate, block_) || block_.data == nullptr)
      throw Error("OutOfMemory: XLA's pool has no " + std::to_string(bytes) + " bytes left for scratch");
  }
  ~Scratch() {
    XLA_FFI_DeviceMemory_Free_Args block{};
    block.size = block_.size;
    block.data = block_.data;
    if (block.data != nullptr) ask(frame_, frame_.api->XLA_FFI_DeviceMemory_Free, block);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::span<std::byte> span() const {
    return {pointer_at<std::byte*>(detail::aligned_size(reinterpret_cast<Address>(block_.data))), bytes_};
  }

 private:
  const XLA_FFI_CallFrame& frame_;
  std::size_t bytes_;
  XLA_FFI_DeviceMemory_Allocate_Args block_{};
};

Address address_of(const void* buffer) {
  return reinterpret_cast<Address>(static_cast<const XLA_FFI_Buffer*>(buffer)->data);
}

void serve(const XLA_FFI_CallFrame& frame, bool is_on_gpu) {
  const Exit::Guest guest;
  if (frame.attrs.size != 1 || frame.attrs.types[0] != XLA_FFI_AttrType_STRING || frame.args.size < 1 ||
      frame.rets.size < 1)
    throw Error("this call was compiled by another release");
  const auto& text = *static_cast<const XLA_FFI_ByteSpan*>(frame.attrs.attrs[0]);

  int device = kHostDevice;
  XLA_FFI_Stream_Get_Args given{};
  if (is_on_gpu) {
    // A search takes no turn while an error is pending. XLA launches through the driver, and never clears
    // one.
    cudaGetLastError();
    if (!ask(frame, frame.api->XLA_FFI_Stream_Get, given)) throw Error("XLA gave no stream");
    detail::check(cudaStreamGetDevice(static_cast<cudaStream_t>(given.stream), &device),
                  "cudaStreamGetDevice");
  }
  const auto stream = reinterpret_cast<Address>(given.stream);
  const std::shared_ptr<XlaCall::Work> work = work_for({text.ptr, text.len}, device, stream);
  if (frame.stage != XLA_FFI_ExecutionStage_EXECUTE) return;

  std::vector<Address> pointers;
  for (std::int64_t i = 1; i < frame.args.size; ++i) pointers.push_back(address_of(frame.args.args[i]));
  for (std::int64_t i = 1; i < frame.rets.size; ++i) pointers.push_back(address_of(frame.rets.rets[i]));
  Runnable& plan = *work->plan;
  plan.ran_unseen = true;
  // Again if another recipe has taken over meanwhile.
  while (!plan.run(address_of(frame.args.args[0]), address_of(frame.rets.rets[0]),
                   Scratch(frame, plan.scratch_bytes()).span(), stream, pointers, work->values)) {
  }
}

template <bool kIsOnGpu>
XLA_FFI_Error* handle(XLA_FFI_CallFrame* frame) {
  if (frame->extension_start != nullptr && frame->extension_start->type == XLA_FFI_Extension_Metadata) {
    XLA_FFI_Metadata& about =
        *reinterpret_cast<XLA_FFI_Metadata_Extension*>(frame->extension_start)->metadata;
    about.api_version = {sizeof about.api_version, nullptr, XLA_FFI_API_MAJOR, handler.minor_version};
    // Not for command buffers: a plan would neither see their replays nor change its recipe in them.
    about.traits = 0;
    return nullptr;
  }
  try {
    serve(*frame, kIsOnGpu);
    return nullptr;
  } catch (const std::exception& error) {
    const std::string message = std::string("fftune: ") + error.what();
    const bool is_memory = message.starts_with("fftune: OutOfMemory");
    XLA_FFI_Error_Create_Args failure{
        sizeof failure, nullptr, message.c_str(),
        is_memory ? XLA_FFI_Error_Code_RESOURCE_EXHAUSTED : XLA_FFI_Error_Code_INTERNAL};
    return frame->api->XLA_FFI_Error_Create(&failure);
  }
}

/// For the CPU and for CUDA. XLA refuses a handler that names a later version than its own, or a very old
/// one.
nb::tuple xla_handlers(const nb::callable& bind, int xla_minor_version) {
  handler.bind = bind;
  handler.minor_version = std::min(xla_minor_version, XLA_FFI_API_MINOR);
  return nb::make_tuple(nb::capsule(reinterpret_cast<void*>(handle<false>)),
                        nb::capsule(reinterpret_cast<void*>(handle<true>)));
}

}  // namespace

void bind_jax(nb::module_& module) {
  nb::class_<XlaCall>(module, "XlaCall").def(nb::init<const nb::object&, std::vector<double>>());
  module.def("xla_handlers", xla_handlers);
}

}  // namespace fftune::python

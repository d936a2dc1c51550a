#include "preload/pytorch.hpp"

#include <dlfcn.h>

#include <atomic>

namespace fftune::detail::preload {
namespace {

// at::globalContext() and at::Context::deterministicAlgorithms(). The second is set last.
std::atomic<const void* (*)()> torch_context = nullptr;
std::atomic<bool (*)(const void*)> torch_is_deterministic = nullptr;

}  // namespace

void look_for_pytorch() noexcept {
  if (torch_is_deterministic != nullptr) return;
  if (void* const library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD)) {
    torch_context = reinterpret_cast<const void* (*)()>(dlsym(library, "_ZN2at13globalContextEv"));
    void* const flag = dlsym(library, "_ZNK2at7Context23deterministicAlgorithmsEv");
    if (torch_context != nullptr) torch_is_deterministic = reinterpret_cast<bool (*)(const void*)>(flag);
  }
  dlerror();  // ours is not for the program to see
}

bool pytorch_wants_equal_bits() noexcept {
  auto* const is_deterministic = torch_is_deterministic.load();
  return is_deterministic != nullptr && is_deterministic(torch_context.load()());
}

}  // namespace fftune::detail::preload

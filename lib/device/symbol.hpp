#pragma once

#include <dlfcn.h>

namespace fftune::detail {

/// Sets `function` to that of a library from dlopen(), or to null if it has none. Gives whether it has.
template <class Function>
bool find_function(void* library, Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

}  // namespace fftune::detail

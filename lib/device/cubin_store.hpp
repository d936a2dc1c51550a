#pragma once

#include <memory>
#include <optional>
#include <string>

#include "device/jit.hpp"
#include "device/jit_work.hpp"

namespace fftune::detail {

/// Keeps compiled kernels between processes. Thread-safe, and never throws: a failure is a miss.
class CubinStore {
 public:
  virtual ~CubinStore() = default;

  /// `key` covers the source, the options and the compiler's version.
  virtual std::optional<std::string> find(const std::string& key) noexcept = 0;
  virtual void put(const std::string& key, const std::string& cubin) noexcept = 0;

  /// As put(), but it writes nothing if the kernel is there.
  void keep(const std::string& key, const std::string& cubin) noexcept {
    if (!find(key)) put(key, cubin);
  }
};

/// The work that gives the source's code: from the store, which may be null, or else from the compiler.
inline std::shared_ptr<BackgroundWork> cubin_work(JitSource source, std::shared_ptr<CubinStore> store) {
  const std::string key = jit_key(source);
  return BackgroundWork::named(
      key, [key, source = std::move(source), store = std::move(store)](const auto& cancelled) {
        std::optional<std::string> stored = store ? store->find(key) : std::nullopt;
        return stored ? std::move(*stored) : compile(source, cancelled);
      });
}

}  // namespace fftune::detail

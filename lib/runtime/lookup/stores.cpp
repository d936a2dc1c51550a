#include "runtime/lookup/stores.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>

#include "device/fork_safe.hpp"
#include "device/identity.hpp"
#include "problem/text.hpp"
#include "runtime/config/environment.hpp"
#include "runtime/config/log.hpp"
#include "runtime/lookup/cubins.hpp"

namespace fftune::detail {
namespace {

/// So that a later change of directory does not move the cache.
std::string anchored_path(const std::string& path) {
  if (path.empty() || path == ":memory:") return path;
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  return error ? path : absolute.string();
}

class CachedCubins final : public CubinStore {
 public:
  explicit CachedCubins(cache::Store& store) : store_(store) {}

  std::optional<std::string> find(const std::string& key) noexcept override { return store_.find_cubin(key); }
  void put(const std::string& key, const std::string& cubin) noexcept override {
    store_.save_cubin(key, cubin);
  }

 private:
  cache::Store& store_;
};

}  // namespace

cache::StoreOptions store_options(const Settings& settings) {
  cache::StoreOptions options;
  options.path = anchored_path(settings.cache);
  options.site_paths = settings.site_cache;
  for (std::string& path : options.site_paths) path = anchored_path(path);
  options.warn = [](const std::string& message) { warn_once(message); };
  return options;
}

cache::Store& store_for(const Settings& settings) {
  // Never destroyed: plans may be made from other static destructors.
  static auto& stores = *new std::map<std::pair<std::string, std::vector<std::string>>, cache::Store>;

  const cache::StoreOptions options = store_options(settings);
  const std::scoped_lock lock(tables_mutex());
  return stores.try_emplace({options.path, options.site_paths}, options).first->second;
}

cache::Key cache_key(const Key& key, int device) {
  const DeviceIdentity& identity = identity_of(device);
  const bool is_host = device == kHostDevice;
  // Whole GiB: the total that one model reports shifts by some MiB between drivers.
  const auto memory_mib = static_cast<std::int64_t>((identity.memory_bytes >> 30) << 10);
  return {.device = {.model = identity.model,
                     .arch = is_host ? "host" : "sm_" + std::to_string(identity.compute_capability),
                     .units = identity.processors,
                     .memory_mib = is_host ? 0 : memory_mib,
                     .link = key.uses_link ? identity.link : ""},
          .problem = key.problem,
          .kind = is_problem_text(key.problem) ? "fft" : "kernel",
          .family = key.family.empty() ? key.problem : key.family,
          .batch = key.batch};
}

std::string versions_of(const Key& key, int device) {
  const std::string& driver = identity_of(device).driver;
  if (driver.empty()) return key.version;
  return "driver=" + driver + (key.version.empty() ? "" : " ") + key.version;
}

std::string narrowing_text(const std::vector<Parameter>& narrowing) {
  std::vector<std::string> words;
  words.reserve(narrowing.size());
  for (const Parameter& parameter : narrowing)
    words.push_back(parameter.name + "=" + join_list(parameter.values, ","));
  return join_list(words, " ");
}

std::shared_ptr<CubinStore> cubin_store(const Settings& settings) {
  if (settings.mode == Mode::off) return nullptr;
  return std::make_shared<CachedCubins>(store_for(settings));
}

}  // namespace fftune::detail

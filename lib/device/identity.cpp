#include "device/identity.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <mutex>

#include "device/cuda.hpp"
#include "device/fork_safe.hpp"
#include "device/system_file.hpp"
#include "fftune/options.hpp"

namespace fftune::detail {
namespace {

// The maximum rather than the current speed, which drops while the GPU idles.
std::string link_of(const cudaDeviceProp& gpu) {
  const std::string folder = fmt::format("/sys/bus/pci/devices/{:04x}:{:02x}:{:02x}.0/", gpu.pciDomainID,
                                         gpu.pciBusID, gpu.pciDeviceID);
  const auto gigatransfers = system_number(folder + "max_link_speed");
  const auto lanes = system_number(folder + "current_link_width");
  if (!gigatransfers || !lanes) return "";
  // 2.5, 5, 8, 16, 32 and 64 GT/s are generations 1 to 6.
  return fmt::format("pcie{}x{}", std::bit_width(*gigatransfers / 2), *lanes);
}

DeviceIdentity query_gpu(int device) {
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, device), "cudaGetDeviceProperties");
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
  std::string uuid;
  for (const char byte : gpu.uuid.bytes) uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return {.model = gpu.name,
          .compute_capability = 10 * gpu.major + gpu.minor,
          .processors = gpu.multiProcessorCount,
          .memory_bytes = gpu.totalGlobalMem,
          .cache_bytes = static_cast<std::size_t>(gpu.l2CacheSize),
          .link = link_of(gpu),
          .driver = fmt::format("{}.{}", driver / 1000, driver % 1000 / 10),
          .instance = uuid};
}

int usable_threads() {
  cpu_set_t allowed;
  const long cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                        : sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<int>(std::max(1L, cpus));
}

DeviceIdentity query_host() {
  constexpr long kAssumedCacheBytes = 8L << 20;
  const std::string model = system_field("/proc/cpuinfo", "model name");
  const long cache = std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE));
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return {.model = model.empty() ? "unknown CPU" : model,
          .compute_capability = 0,
          .processors = usable_threads(),
          .memory_bytes = system_number("/proc/meminfo", "MemTotal").value_or(0) << 10,
          .cache_bytes = static_cast<std::size_t>(cache > 0 ? cache : kAssumedCacheBytes),
          .link = "",
          .driver = "",
          .instance = name.data()};
}

}  // namespace

std::string DeviceIdentity::text(bool with_link) const {
  if (compute_capability == 0) return fmt::format("host {} {}T", model, processors);
  return fmt::format("{} sm_{} {}SM {}GiB{}", model, compute_capability, processors, memory_bytes >> 30,
                     with_link && !link.empty() ? " " + link : "");
}

const DeviceIdentity& identity_of(int device) {
  // Never destroyed: a plan may be made from another static destructor.
  static auto& known = *new std::map<int, DeviceIdentity>;
  std::unique_lock lock(tables_mutex());
  if (const auto found = known.find(device); found != known.end()) return found->second;
  lock.unlock();
  DeviceIdentity identity = device == kHostDevice ? query_host() : query_gpu(device);
  lock.lock();
  return known.try_emplace(device, std::move(identity)).first->second;
}

}  // namespace fftune::detail

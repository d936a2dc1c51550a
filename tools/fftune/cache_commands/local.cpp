#include "cache_commands/local.hpp"

#include "fft/tuning/tunable.hpp"
#include "host/tunable.hpp"
#include "problem/text.hpp"
#include "runtime/lookup/stores.hpp"

namespace fftune::cli::inspect {
namespace {

std::unique_ptr<Tunable> local_tunable(const Description& problem, const Options& options) {
  if (options.device == kHostDevice) return std::make_unique<detail::host::HostTunable>(problem);
  return detail::tunable_for(problem, options);
}

}  // namespace

LocalRequest::LocalRequest(const Description& problem, Options options)
    : options_(std::move(options)),
      guard_(options_.device),
      tunable_(local_tunable(problem, options_)),
      request_(*tunable_, options_, options_.device, nullptr) {}

std::optional<int> local_device(const cache::Device& device) {
  const auto is_alike = [&](int ordinal) {
    return detail::cache_key({.problem = "", .uses_link = !device.link.empty()}, ordinal).device == device;
  };
  if (device.arch == "host") return is_alike(kHostDevice) ? std::optional(kHostDevice) : std::nullopt;
  for (int ordinal = 0; ordinal < detail::gpu_count(); ++ordinal) {
    if (is_alike(ordinal)) return ordinal;
  }
  return std::nullopt;
}

std::string local_fft_versions(int device) {
  Options options;
  options.device = device;
  const detail::DeviceGuard guard(device);
  const std::unique_ptr<Tunable> tunable = local_tunable(detail::parse_description("2"), options);
  tunable->set_conditions({.device = device, .narrowing = {}});  // as in a run: the key may depend on the GPU
  return detail::versions_of(tunable->key(), device);
}

}  // namespace fftune::cli::inspect
